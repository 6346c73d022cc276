from dermotrace.app.cli import main

main()
