//! The functions that a module may not call, and those that it may only call.
//!
//! Few modules have any, and the others pay nothing for each instruction.

use stoac_ir::hash::{HashMap, HashSet};
use stoac_ir::machine::{Anchor, MachineFunction};
use stoac_ir::{
    CallConv, Error, Function, Global, GlobalId, GlobalKind, Intrinsic, Module, Opcode, Result,
    Type, TypeKind,
};

use crate::Target;

/// The attribute `error` of C. Its value is the message.
const FORBIDDEN: &str = "dontcall-error";

pub(crate) struct Restrictions<'a> {
    module: &'a Module,
    /// Each with the error that a call gives.
    never_called: HashMap<GlobalId, Error>,
    /// Local functions that agree with our calls, and not with those of other compilers.
    only_called: HashSet<GlobalId>,
}

impl<'a> Restrictions<'a> {
    pub fn new(module: &'a Module, target: &Target) -> Self {
        let (mut never_called, mut only_called) = (HashMap::default(), HashSet::default());
        for (id, global) in module.globals.iter().filter(|it| it.1.kind == GlobalKind::Function) {
            never_called.extend(objection(module, global).map(|error| (id, error)));
            if global.linkage.is_local() && has_own_convention(module, target, global) {
                only_called.insert(id);
            }
        }
        Self { module, never_called, only_called }
    }

    pub fn check_address(&self, id: GlobalId) -> Result<()> {
        if !self.only_called.contains(&id) {
            return Ok(());
        }
        Err(Error::unsupported(format_args!(
            "the address of {} (other compilers would call it by another convention)",
            self.module.globals[id].display_name()
        )))
    }

    pub fn check_function(&self, function: &Function, machine: &MachineFunction) -> Result<()> {
        if self.never_called.is_empty() && self.only_called.is_empty() {
            return Ok(());
        }
        // Selection has left out the blocks that nothing leads to.
        let insts = machine.layout.iter().flat_map(|&block| machine.insts_of(block));
        let named: HashSet<_> = insts.map(|&inst| machine.insts.address[inst].anchor).collect();
        // LLVM would answer these even without optimisation, and drop the calls that they guard.
        let has_queries = function.values.slots.ids().any(|value| {
            function.op(value).is_call()
                && matches!(
                    function.intrinsic(value),
                    Some(Intrinsic::IsConstant | Intrinsic::ObjectSize)
                )
        });
        let is_excused = |id| {
            let attrs = self.module.function_attrs(self.module.globals[id].attrs);
            !named.contains(&Anchor::Global(id)) || has_queries && attrs.string(FORBIDDEN).is_some()
        };
        for user in function.values.slots.ids() {
            let op = function.op(user);
            if op.is_debug() || op == Opcode::BlockAddress {
                continue;
            }
            for (index, &arg) in function.args(user).iter().enumerate() {
                let Some(id) = function.as_global(arg) else { continue };
                let checked = match (op, index, self.never_called.get(&id)) {
                    (Opcode::Call | Opcode::Invoke, 0, Some(error)) if !is_excused(id) => {
                        Err(error.clone())
                    }
                    (Opcode::Call | Opcode::Invoke, 0, _) => Ok(()),
                    _ => self.check_address(id),
                };
                let own = self.module.globals[function.id].origin;
                checked.map_err(|error| error.at(function.origin(user)).at(own))?;
            }
        }
        Ok(())
    }
}

fn objection(module: &Module, callee: &Global) -> Option<Error> {
    let attrs = module.function_attrs(callee.attrs);
    if let Some(reason) = attrs.string(FORBIDDEN) {
        let (name, reason) = (callee.display_name(), String::from_utf8_lossy(reason));
        let reason = reason.escape_debug();
        return Some(Error::new(format!(
            "a call of {name}, which is marked '{FORBIDDEN}': {reason}"
        )));
    }
    stoac_isel::check_callee(attrs).err()
}

fn has_own_convention(module: &Module, target: &Target, function: &Global) -> bool {
    let TypeKind::Function { returns, params, .. } = module.types.kind(function.ty) else {
        unreachable!("a function has a function type")
    };
    let convention = module.attr_lists[function.attrs].convention;
    let widest = params.iter().chain([&returns]).filter_map(|&ty| vector_bits(module, ty)).max();
    let shared = || target.isa().shared_vector_bits(module.function_attrs(function.attrs));
    [CallConv::COLD, CallConv::PRESERVE_MOST].contains(&convention)
        || widest.is_some_and(|widest| shared().is_some_and(|shared| widest > shared.into()))
}

/// The size of a vector, or of the widest one of over 16 bytes that an aggregate holds.
fn vector_bits(module: &Module, ty: Type) -> Option<u64> {
    // A vector is aligned to its size, and so is what holds it.
    let bytes = (!ty.is_scalar()).then(|| module.types.layout(ty))??.align.bytes();
    (bytes > 16 || module.types.as_vector(ty).is_some()).then_some(8 * bytes)
}
