//! The dashboard, in one browser for all its histories.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::fixtures::{Workspace, made_up_run};

const HOSTILE: &str = "</script><!--<img src=x onerror=\"document.title='run'\"> {a|b} {data} $&";
/// The triangle of a regression, in the light scheme.
const MARK: &str = "#trend path[fill='#cf222e']";
const RED_LINE: &str = "#trend path[stroke='#cf222e']";

fn show(browser: &mut Browser, runs: &[Value]) {
    let workspace = Workspace::with_runs(runs);
    workspace.expect(0, &["page"]);
    browser.open(&workspace.path("index.html"));
}

fn count(browser: &mut Browser, selector: &str) -> Value {
    browser.evaluate(&format!("document.querySelectorAll({selector:?}).length"))
}

#[test]
fn the_page_works_in_chromium() {
    let Some(browser) = &mut Browser::start() else { return };
    browser.resize(1280, 900);
    empty_history(browser);
    one_run(browser);
    a_failure_and_another_machine(browser);
    many_runs(browser);
    phone_in_the_dark(browser);
    a_run_with_little_in_it(browser);
    browser.assert_untroubled();
}

#[test]
fn the_page_replaces_no_other() {
    let workspace = Workspace::with_runs(&[]);
    (0..2).for_each(|_| _ = workspace.expect(0, &["page"]));
    workspace.write("index.html", "<title>My home page</title>");
    assert!(workspace.expect(2, &["page"]).contains("some other page"));
    assert_eq!(workspace.read("index.html"), "<title>My home page</title>");
}

fn empty_history(browser: &mut Browser) {
    show(browser, &[]);
    let text = browser.evaluate("document.body.innerText").to_string();
    assert!(text.contains("No runs yet") && !text.contains("Thread scaling"), "{text}");
}

fn one_run(browser: &mut Browser) {
    show(browser, &[made_up_run(&["lua"], 0.1, 2.0)]);
    assert!(browser.text("#cards").contains("20.0×the speed of llc -O0"));
    for (chart, label) in [
        ("tradeoff", "clang"),
        ("trend", "0123456"),
        ("stages", "allocate"),
        ("threads", "ideal"),
        ("growth", "4k"),
    ] {
        assert!(browser.text(&format!("#{chart} svg")).contains(label), "{chart}");
    }
    assert!(browser.text("#changes").contains("the first run"));
}

fn a_failure_and_another_machine(browser: &mut Browser) {
    let mut runs = [0.1; 4].map(|it| made_up_run(&["lua"], it, 2.0));
    runs[0]["machine"]["cores"] = json!(64);
    runs[2]["cases"][0]["results"]["stoac"] = json!({"failure": "status 101"});
    runs[3]["cases"][1]["results"]["stoac"]["metrics"]["run_time"] = json!([0.3, 0.6, 1.2]);
    show(browser, &runs);
    assert_eq!((count(browser, RED_LINE), count(browser, MARK)), (json!(1), json!(0)));
    assert!(browser.text("#run").contains("4: 01234563 ▲: 0123456"));
    let changes = browser.text("#changes");
    assert!(["Since run 3", "No longer fails", "Unsure"].iter().all(|it| changes.contains(it)));
    let tips = browser.evaluate("trendChart(chooseView()).series[0].data.map((it) => it.tip?.[3])");
    assert_eq!(tips, json!(["On another machine", null, null, null]));
}

fn many_runs(browser: &mut Browser) {
    let mut runs = [0.1, 0.1, 0.1, 0.1, 0.1].map(|it| made_up_run(&["lua", HOSTILE], it, 2.0));
    runs[2]["cases"][2] = made_up_run(&[HOSTILE], 0.15, 2.0)["cases"][0].take();
    runs[2]["label"] = json!(HOSTILE);
    runs[2]["commit"]["subject"] = json!(HOSTILE);
    runs[2]["growth"][0]["failure"] = json!(HOSTILE);
    show(browser, &runs);
    assert_eq!((count(browser, "#results tbody tr"), count(browser, MARK)), (json!(8), json!(1)));

    let mark = browser.hover(MARK);
    browser.wait_for("document.querySelector('#trend .tip') !== null");
    assert!(browser.text("#trend .tip").contains(&format!("Regression: {HOSTILE} +50.0%")));
    browser.click(&mark);
    browser.wait_for("document.querySelector('#changes').innerText.includes('100 ms → 150 ms')");
    assert!(browser.text("#failures").contains(HOSTILE));

    browser.choose("program", HOSTILE);
    browser.choose("mode", "O0");
    assert_eq!(
        (count(browser, "#results tbody tr"), count(browser, ".card")),
        (json!(2), json!(1))
    );
    assert!(browser.text("#cards").contains("13.3×"));
    assert_eq!(browser.text("#results td"), HOSTILE);
    assert_eq!(count(browser, "img"), 0);
    browser.choose("program", "lua");
    assert_eq!(count(browser, MARK), 0);
}

fn phone_in_the_dark(browser: &mut Browser) {
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    browser.call("Emulation.setEmulatedMedia", dark);
    browser.resize(360, 740);
    browser.choose("program", HOSTILE);
    browser.wait_for("document.documentElement.scrollWidth <= innerWidth");
    let fills_its_box = "(it) => it.querySelector('svg').clientWidth === it.clientWidth";
    browser.wait_for(&format!("[...document.querySelectorAll('.chart')].every({fills_its_box})"));
    browser.wait_for("document.querySelector(\"#trend path[fill='#ff6b6b']\") !== null");
    assert_eq!(
        browser.evaluate("getComputedStyle(document.body).backgroundColor"),
        "rgb(15, 18, 23)"
    );
}

/// No peer, no shape, and a program that stoac refused.
fn a_run_with_little_in_it(browser: &mut Browser) {
    let mut run = made_up_run(&["lua"], 0.1, 2.0);
    run["cases"][0]["results"].as_object_mut().unwrap().remove("llc");
    run["cases"][1]["results"] = json!({"stoac": {"failure": "status 1: unsupported"}});
    (run["growth"], run["commit"]) = (json!([]), Value::Null);
    show(browser, &[run]);
    assert!(browser.text("#cards").contains("100 msto compile"));
    browser.choose("mode", "build");
    let text = browser.evaluate("document.body.innerText").to_string();
    assert!(text.contains("status 1: unsupported") && !text.contains("NaN"), "{text}");
    assert!(browser.text("#growth svg").contains("No shapes"));
}
