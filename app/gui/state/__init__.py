"""What the window shows, as Qt objects that signal their changes."""
