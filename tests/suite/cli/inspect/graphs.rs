//! `-dot-cfg` and `-dot-dag`.

use super::{PROGRAM, awkward_names};
use crate::cli::{Folder, assert_has};
use crate::tools::{optional, succeed, text};

/// The line of the node whose label has `part`, up to the label.
fn node<'a>(graph: &'a str, part: &str) -> &'a str {
    let line = graph.lines().find(|line| line.contains(part));
    line.unwrap_or_else(|| panic!("no {part:?} in {graph}")).split_whitespace().next().unwrap()
}

#[test]
fn control_flow_has_blocks_and_labelled_edges() {
    let folder = Folder::new(PROGRAM);
    let log = folder.log("llc -filetype=null -dot-cfg -filter-print-funcs=sum in.ll");
    assert_eq!((&*log, folder.names().len()), ("Writing '.sum.dot'...\n", 2));
    let graph = text(&folder.read(".sum.dot"));
    assert_has(&graph, "\"early:\\l  ret i32 7\\l\"");
    for (from, to, label) in [
        ("entry", "early", "true"),
        ("entry", "start", "false"),
        ("start", "loop", ""),
        ("loop", "loop", "default"),
        ("loop", "done", "10"),
        ("loop", "early", "-3"),
    ] {
        let [from, to] = [from, to].map(|block| node(&graph, &format!("\"{block}:")));
        assert_has(&graph, &format!("{from} -> {to} [label=\"{label}\"]"));
    }
    assert_eq!(graph.matches(" -> ").count(), 6);
}

#[test]
fn the_flag_draws_after_the_passes_and_the_pass_draws_in_its_place() {
    let folder = Folder::new(PROGRAM);
    let draws_alloca = |flags| {
        folder.log(&format!("opt -disable-output -cfg-dot-filename-prefix=cfg {flags} in.ll"));
        text(&folder.read("cfg.sum.dot")).contains("alloca")
    };
    assert!(!draws_alloca("-dot-cfg -O1"));
    assert!(draws_alloca("-passes=dot-cfg,mem2reg"));
    assert!(!draws_alloca("-passes=mem2reg,dot-cfg"));
}

#[test]
fn no_graph_replaces_another_of_the_same_run() {
    let folder = Folder::new(PROGRAM);
    folder.log("opt -disable-output -passes=dot-cfg,mem2reg,dot-cfg in.ll");
    let has = |name, part| text(&folder.read(name)).contains(part);
    assert!(has(".sum.dot", "alloca") && !has(".sum~2.dot", "alloca"));

    folder.write("other.ll", "define i32 @main() {\n  ret i32 4711\n}\n");
    folder.log("llc -dot-cfg other.ll in.ll -out-dir=out");
    assert!(!has(".main.dot", "4711") && has(".main~2.dot", "4711"));
}

#[test]
fn the_dag_tells_chains_from_values() {
    let folder = Folder::new(PROGRAM);
    let chains_the_other_store = |flags| {
        folder.log(&format!("llc -dot-dag {flags} in.ll"));
        let graph = text(&folder.read("dag.count.dot"));
        let [load, add, store, other] =
            ["Load.i32 @total", "Add.i32", "Store.i32 @total", "Store.i32 @other"]
                .map(|part| node(&graph, part));
        let chain = |from, to| format!("{from} -> {to} [label=\"\", style=dashed, color=blue]");
        assert_has(&graph, &format!("{load} -> {add} [label=\"\"]"));
        assert!(flags == "-O0" || graph.contains(&chain(load, store)), "{graph}");
        graph.contains(&chain(other, store))
    };
    assert!(!chains_the_other_store(""));
    assert!(
        chains_the_other_store("-combiner-alias-analysis=false") && chains_the_other_store("-O0")
    );
}

#[test]
fn any_name_gives_a_file_here_that_graphviz_reads() {
    let folder = Folder::new(&awkward_names());
    folder.log("llc -filetype=null -dot-cfg -dot-dag -dag-dot-filename-prefix=d in.ll");
    assert_eq!(folder.names().len(), 11);
    let Some(mut dot) = optional("dot") else { return };
    let graphs = folder.names().into_iter().filter(|name| name.ends_with(".dot"));
    let drawn = succeed(dot.arg("-Tsvg").args(graphs.map(|name| folder.path(&name)))).unwrap();
    let pictures = text(&drawn.stdout);
    let long = "n".repeat(20_000);
    for name in ["say &quot;hi&quot;", "two\\0Alines\\", "café\\FF", "../a&amp;amp;b", &long] {
        assert!(pictures.contains(&format!(">DAG of {name}<")), "{name}");
        assert!(pictures.contains(&format!(">Control flow of {name}<")), "{name}");
    }
}
