from dermotrace.core.study.grouping import dividing_folders, linked


def test_items_are_linked_through_others_in_the_order_of_their_first():
    keys = [("a",), (), ("b",), ("c",), ("b", "a"), ("c", "d"), ("d",)]
    assert linked(keys) == [[0, 2, 4], [1], [3, 5, 6]]


def test_the_dividing_folder_is_the_first_in_which_paths_differ():
    names = ["study/p1/back/a.jpg", "study/p2/b.jpg", "study/c.jpg"]
    assert dividing_folders(names) == {names[0]: "p1", names[1]: "p2"}
