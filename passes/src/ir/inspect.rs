//! The IR passes, as an inspector sees them.

use stoac_ir::inspect::{GraphKind, Inspector, Level};
use stoac_ir::print::Dumper;
use stoac_ir::profile::Profile;
use stoac_ir::{Function, Module};

use super::Context;
use super::program::Program;
use super::table::Pass;

#[cold]
pub fn run_on_function(cx: &mut Context, pass: &Pass, run: fn(&mut Context)) {
    if pass.info().is_optional && !cx.profile.inspector().allows(pass.name) {
        return pass.essence.into_iter().for_each(|essence| cx.run(pass.name, essence));
    }
    cx.profile.inspector().before(pass.name, Level::Ir, |_| cx.dumper.text(&cx.f));
    cx.run(pass.name, run);
    cx.profile.inspector().after(pass.name, Level::Ir, |_| cx.dumper.text(&cx.f));
}

#[cold]
pub fn run_on_module(
    module: &mut Module,
    program: &mut Program,
    profile: &mut Profile,
    pass: &Pass,
    run: impl FnOnce(&mut Module, &mut Program, &mut Profile),
) {
    profile.inspector().enter_module();
    if profile.inspector().allows(pass.name) {
        profile.inspector().before(pass.name, Level::Ir, |it| dump(module, program, it));
        run(module, program, profile);
        profile.inspector().after(pass.name, Level::Ir, |it| dump(module, program, it));
    }
}

/// The whole module, or under a filter only the functions that pass it.
fn dump(module: &Module, program: &Program, inspector: &Inspector) -> String {
    let ids = module.globals.iter().map(|(id, _)| id).filter(|&id| inspector.shows(module, id));
    let unpacked = |id| {
        let mut body = Function::default();
        program.read(id).body.as_ref()?.unpack(&mut body);
        Some(body)
    };
    let bodies: Vec<_> = ids.filter_map(unpacked).collect();
    if inspector.requests().functions.is_empty() {
        return Dumper::module(module, bodies.iter());
    }
    let mut dumper = Dumper::new(module);
    bodies.iter().map(|body| dumper.text(body)).collect()
}

/// The pass `dot-cfg`.
pub fn draw(cx: &mut Context) {
    if cx.profile.is_inspected() {
        cx.profile.inspector().draw(GraphKind::Cfg, |title| cx.dumper.graph(&cx.f, title));
    }
}
