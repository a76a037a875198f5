from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    """Imports inside functions count too. import-linter holds the layers."""
    graph = grimp.build_graph("playfield", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
