//! `-stats-json`, `-info-output-file` and `-time-trace`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{PROGRAM, awkward_names};
use crate::cli::{Folder, MODULE, assert_has, many_functions};
use crate::tools::text;

fn parse(text: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(text.as_ref()).unwrap()
}

#[test]
fn json_has_the_counts_of_the_table_and_on_request_the_times() {
    let folder = Folder::new(PROGRAM);
    let counts = parse(folder.log("build -stats-json in.ll"));
    assert_eq!((&counts["version"], &counts["inline.CallsInlined"]), (&1.into(), &1.into()));
    let table = folder.log("build -stats in.ll");
    let rows = table.lines().filter(|line| line.contains(" - Number"));
    let count = |row: &str| row.split_whitespace().next().unwrap().parse::<u64>().unwrap();
    let values = counts.as_object().unwrap().iter().filter(|field| field.0 != "version");
    assert_eq!(values.map(|it| it.1.as_u64().unwrap()).sum::<u64>(), rows.map(count).sum::<u64>());

    let times = parse(folder.log("build -stats -stats-json -time-passes in.ll"));
    let seconds = |key: &str| times[format!("time.{key}.wall")].as_f64().unwrap();
    assert!(0.0 < seconds("pass.allocate") && seconds("pass.allocate") < seconds("total"));
    assert!(0.0 < seconds("pass.sroa") && 0.0 < seconds("elapsed"));
}

#[test]
fn counts_do_not_depend_on_the_threads() {
    let folder = Folder::new(&many_functions(|_| "%x"));
    let [one, many] = ["-j1", "-j5"].map(|it| folder.log(&format!("build -O1 -stats {it} in.ll")));
    assert_eq!(one, many);
    assert_has(&one, " 200 read ");
}

#[test]
fn reports_are_appended_to_their_file() {
    let folder = Folder::new(MODULE);
    let table = folder.log("llc -stats in.ll");
    (0..2).for_each(|_| _ = folder.bytes("llc -stats -info-output-file=report in.ll"));
    assert_eq!(text(&folder.read("report")), table.repeat(2));
    assert_eq!(folder.text("llc -stats -info-output-file=- in.ll"), table);
    assert_has(
        &folder.refusal("llc -stats -info-output-file=no/such in.ll"),
        "cannot write no/such",
    );
}

#[test]
fn no_report_spoils_the_input_or_the_output() {
    let folder = Folder::new(MODULE);
    assert_has(&folder.refusal("llc -stats -info-output-file=./in.ll in.ll"), "over the input");
    assert_has(&folder.refusal("llc -time-trace-file=in.s in.ll"), "over the output");
    assert_has(&folder.refusal("llc -time-trace-file=r -info-output-file=r in.ll"), "the trace");
    let batch = "llc -stats -info-output-file=in.ll . -out-dir=out";
    assert_has(&folder.refusal(batch), "over a module");
    assert_eq!((folder.names(), folder.read("in.ll")), (vec!["in.ll".into()], MODULE.into()));
}

#[test]
fn a_trace_goes_beside_the_output() {
    let folder = Folder::new(MODULE);
    for line in ["llc in.ll", "build in.ll -o named.o", "opt -disable-output in.ll"] {
        folder.bytes(&format!("{line} -time-trace"));
    }
    let traces: Vec<_> = folder.names().into_iter().filter(|it| it.contains("trace")).collect();
    assert_eq!(traces, ["in.s.time-trace", "named.o.time-trace", "out.time-trace"]);
}

#[test]
fn a_trace_without_an_output_file_stays_in_the_working_folder() {
    for flag in ["-filetype=null", "-o nothing"] {
        let folder = Folder::new(MODULE);
        std::os::unix::fs::symlink("/dev/null", folder.path("nothing")).unwrap();
        folder.bytes(&format!("llc -time-trace {flag} in.ll"));
        assert_eq!(folder.names(), ["in.ll", "nothing", "out.time-trace"]);
    }
}

#[test]
fn a_trace_has_a_track_for_each_thread_and_passes_within_functions() {
    let folder = Folder::new(&format!("{PROGRAM}{}", awkward_names()));
    folder.bytes("build -j3 -time-trace -time-trace-file=trace.json in.ll");
    let trace = parse(folder.read("trace.json"));
    let events = trace["traceEvents"].as_array().unwrap();
    let threads = |key: &str, value: &str| -> BTreeSet<_> {
        let chosen = events.iter().filter(|event| event[key] == value);
        chosen.map(|event| event["tid"].as_u64().unwrap()).collect()
    };
    assert_eq!(threads("name", "thread_name"), threads("ph", "X"));
    assert!(threads("ph", "X").is_subset(&[1, 2, 3].into()));

    let nanoseconds = |event: &Value, key: &str| (event[key].as_f64().unwrap() * 1e3).round();
    let bounds = |it: &Value| [0.0, nanoseconds(it, "dur")].map(|at| nanoseconds(it, "ts") + at);
    let is_within = |inner: &Value, outer: &Value| {
        let ([start, end], [first, last]) = (bounds(inner), bounds(outer));
        inner["tid"] == outer["tid"] && first <= start && end <= last
    };
    let spans = |category, name| {
        events.iter().filter(move |event| event["cat"] == category && event["name"] == name)
    };
    for function in ["sum", "say \"hi\"", "two\nlines\\", "café\\FF"] {
        for pass in ["sroa", "select", "allocate"] {
            let holds_it = |outer| spans("pass", pass).any(|inner| is_within(inner, outer));
            assert!(spans("function", function).any(holds_it), "{pass} of {function}");
        }
    }
    assert_eq!(spans("variable", "other").count(), 1);
}
