//! Whether a callee's code would mean the same inside a caller.

use stoac_ir::{Attr, AttrSet, CallSite, Flags, GlobalId, Module, Opcode, TypeKind, Value};

use super::Summary;
use crate::ir::Editor;

/// Attributes that change how code is compiled, so that the two must agree on them.
const SHARED: &[Attr] = &[
    Attr::NullPointerIsValid,
    Attr::SafeStack,
    Attr::SanitizeAddress,
    Attr::SanitizeHwaddress,
    Attr::SanitizeMemory,
    Attr::SanitizeThread,
    Attr::ShadowCallStack,
    Attr::StrictFp,
];
const NEVER: &[Attr] = &[Attr::Naked, Attr::OptNone, Attr::PresplitCoroutine, Attr::ReturnsTwice];
const PROTECTORS: &[Attr] = &[Attr::Ssp, Attr::SspStrong, Attr::SspReq];

pub fn allows(
    module: &Module,
    f: &Editor,
    own: &Summary,
    call: Value,
    callee: GlobalId,
    facts: &Summary,
) -> bool {
    let (caller, target) = (&module.globals[f.id], &module.globals[callee]);
    let site = f.imm::<CallSite>(call);
    let (stated, declared) = (&module.attr_lists[site.attrs], &module.attr_lists[target.attrs]);
    let TypeKind::Function { returns, params, variadic: false } = module.types.kind(target.ty)
    else {
        return false;
    };
    let is_called_as_defined = returns == f.ty(call)
        && f.args(call)[1..].iter().map(|&arg| f.ty(arg)).eq(params.iter().copied())
        && stated.convention == declared.convention
        && stated.bundles.is_empty()
        && !f.flags(call).contains(Flags::MUST_TAIL);
    let is_passed_plainly = |index| {
        let [stated, declared] =
            [stated, declared].map(|list| &module.attr_sets[list.param(index)]);
        let is_special = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError]
            .iter()
            .any(|&it| declared.has(it));
        !is_special
            && stated
                .type_of(Attr::ByVal)
                .is_none_or(|ty| declared.type_of(Attr::ByVal) == Some(ty))
    };
    let shares_personality = match (own.personality, facts.needed_personality()) {
        (_, Some((_, None))) => false,
        (Some((_, ours)), Some((_, theirs))) => ours == theirs,
        _ => true,
    };
    let unwinds_to_landing_pad = || {
        let pad = f.succs(f.block_of(call))[1];
        f.insts(pad)
            .find(|&inst| f.op(inst) != Opcode::Phi)
            .is_some_and(|it| f.op(it) == Opcode::LandingPad)
    };
    is_called_as_defined
        && (0..params.len()).all(is_passed_plainly)
        && shares_personality
        && target.rare.is_none()
        && (f.op(call) == Opcode::Call || unwinds_to_landing_pad())
        && attributes_agree(
            module.function_attrs(caller.attrs),
            module.function_attrs(target.attrs),
        )
}

fn attributes_agree(caller: &AttrSet, callee: &AttrSet) -> bool {
    let protection = |set: &AttrSet| PROTECTORS.iter().rposition(|&attr| set.has(attr));
    SHARED.iter().all(|&attr| caller.has(attr) == callee.has(attr))
        && NEVER.iter().all(|&attr| !callee.has(attr))
        && (protection(caller) >= protection(callee) || callee.has(Attr::AlwaysInline))
        && has_features(caller, callee)
}

/// Whether the caller may use every processor feature that the callee may.
fn has_features(caller: &AttrSet, callee: &AttrSet) -> bool {
    let cpu = callee.string("target-cpu");
    let [ours, theirs] =
        [caller, callee].map(|set| set.string("target-features").unwrap_or_default());
    let is_ours =
        |feature: &[u8]| feature.is_empty() || ours.split(|&it| it == b',').any(|it| it == feature);
    (cpu.is_none() || cpu == caller.string("target-cpu") || callee.has(Attr::AlwaysInline))
        && (ours == theirs || theirs.split(|&it| it == b',').all(is_ours))
}
