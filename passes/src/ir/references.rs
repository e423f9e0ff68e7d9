//! Which globals a definition names, and what it does with them.

use stoac_ir::store::Column;
use stoac_ir::{
    Block, Function, Global, GlobalId, Intrinsic, MetaValue, Module, Opcode, Result, Value,
};

use super::effects::is_simple;

#[derive(Clone, Copy, Debug, Default)]
pub struct Reference {
    pub global: GlobalId,
    pub calls: u32,
    /// Whether it is used for anything but a call.
    pub is_address_taken: bool,
    /// Whether it is used for anything but a plain read.
    pub may_be_written: bool,
}

impl Reference {
    pub fn opaque(global: GlobalId) -> Self {
        Self { global, calls: 0, is_address_taken: true, may_be_written: true }
    }
}

/// Every global among constants from outside any body.
pub fn of_constants(constants: &Function) -> impl Iterator<Item = Reference> {
    constants.values.slots.ids().filter_map(|id| constants.as_global(id)).map(Reference::opaque)
}

/// What `!associated` names. Unlike other metadata, that cannot become null.
pub fn of_association(module: &Module, global: &Global) -> Result<Option<Reference>> {
    let tag = global.tags.iter().find(|tag| module.names[tag.kind] == *b"associated");
    let node = tag.map(|tag| module.node(tag.node)).transpose()?;
    Ok(match node.and_then(|node| node.values().next()) {
        Some(&MetaValue::Global(id)) => Some(Reference::opaque(id)),
        _ => None,
    })
}

#[derive(Default)]
pub struct Scanner {
    /// For a value that points into a global, one more than that global's index in the result.
    roots: Column<Value, u32>,
}

impl Scanner {
    /// `constants` must follow their operands. In `order`, so must instructions other than phis.
    pub fn of_body(
        &mut self,
        f: &Function,
        constants: &[Value],
        order: &[Block],
    ) -> Vec<Reference> {
        let mut found = Vec::new();
        self.roots.refill(f.values.bound(), 0);
        for &id in constants {
            if let Some(global) = f.as_global(id) {
                found.push(Reference { global, ..Reference::default() });
                self.roots[id] = found.len() as u32;
            }
            self.note(f, id, &mut found);
        }
        if !found.is_empty() {
            let phis = f.layout.iter().flat_map(|&block| f.phis(block));
            for inst in order.iter().flat_map(|&block| f.insts(block)).chain(phis) {
                self.note(f, inst, &mut found);
            }
        }
        found
    }

    #[inline]
    fn note(&mut self, f: &Function, user: Value, found: &mut [Reference]) {
        for (index, &arg) in f.args(user).iter().enumerate() {
            let root = self.roots[arg];
            let Some(reference) = found.get_mut((root as usize).wrapping_sub(1)) else { continue };
            let only_reads = match f.op(user) {
                op if op.is_debug() => continue,
                op if op.is_call() && index == 0 && f.op(arg) == Opcode::Global => {
                    reference.calls += 1;
                    continue;
                }
                Opcode::Gep => {
                    self.roots[user] = root;
                    true
                }
                Opcode::Load => is_simple(f, user),
                Opcode::ICmp => true,
                _ => {
                    index == 2
                        && matches!(f.intrinsic(user), Some(Intrinsic::Memcpy | Intrinsic::Memmove))
                }
            };
            reference.is_address_taken = true;
            reference.may_be_written |= !only_reads;
        }
    }
}
