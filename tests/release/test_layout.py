"""What `lint-imports` cannot say about the layout."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_even_through_others():
    graph = grimp.build_graph("liza", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    ordered = list(TopologicalSorter(imports).static_order())  # A circle raises, and names its files.

    assert "liza.cli.main" in ordered
