//! The nodes of operands, and of constants among them.

use stoac_ir::machine::Anchor;
use stoac_ir::{Error, GlobalId, Name, Opcode, Result, Type, Value};

use crate::{Builder, Shape, Val};

/// Constants nest by recursion, which ends here.
const MAX_DEPTH: u32 = 256;

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn value(&mut self, value: Value) -> Result<Val> {
        let ty = self.function.ty(value);
        match self.scratch.nodes[value].get() {
            Some(node) => Ok(Val { ty, node }),
            None => self.new_constant(value, ty),
        }
    }

    #[inline(never)]
    fn new_constant(&mut self, value: Value, ty: Type) -> Result<Val> {
        if self.function.op(value) == Opcode::Int
            && let Some(exact) = self.exact(ty)
        {
            self.scratch.nodes[value] = self.dag.constant(exact, self.function.imm(value));
            return Ok(Val { ty, node: self.scratch.nodes[value] });
        }
        if !self.function.is_constant(value) {
            self.check_type(ty)?;
            return Ok(self.load(ty, self.scratch.homes[&value]));
        }
        if let Some(&node) = self.scratch.local_constants.get(&value)
            && node >= self.dag.open.first
        {
            return Ok(Val { ty, node });
        }
        self.check_type(ty)?;
        if self.depth == MAX_DEPTH {
            return Err(Error::unsupported(format_args!(
                "constants that nest over {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let node = self.translate_constant(value, ty)?.node;
        self.depth -= 1;
        if self.dag.op(node).is_constant() {
            self.scratch.nodes[value] = node;
        } else {
            self.scratch.local_constants.insert(value, node);
        }
        Ok(Val { ty, node })
    }

    fn translate_constant(&mut self, value: Value, ty: Type) -> Result<Val> {
        let (function, args) = (self.function, self.function.args(value));
        Ok(match function.op(value) {
            Opcode::Int | Opcode::Float => self.constant(ty, function.imm::<u64>(value) as i64),
            Opcode::Bytes => self.constant_of_bytes(ty, function.bytes_of(value)),
            Opcode::Zero | Opcode::Metadata => self.zero(ty),
            // An expansion may read its operand twice, and `undef` must then be one value.
            Opcode::Undef => self.zero(ty),
            Opcode::Poison => self.undef(ty),
            Opcode::Aggregate => {
                let members =
                    args.iter().map(|&arg| self.value(arg)).collect::<Result<Vec<_>>>()?;
                self.compose(ty, |_, index, _| members[index as usize])
            }
            Opcode::Splat => {
                let scalar = self.value(args[0])?;
                self.splat(ty, scalar)
            }
            Opcode::Global => self.global_address(function.imm(value), ty),
            Opcode::DsoLocalEquivalent | Opcode::NoCfi => self.value(args[0])?,
            Opcode::BlockAddress => {
                let owner: GlobalId = function.imm(args[0]);
                let anchor = Anchor::Label(self.machine.label_refs.len() as u32);
                self.machine.label_refs.push((owner, function.imm::<Name>(value)));
                Val { ty, node: self.anchor(anchor) }
            }
            Opcode::Intrinsic | Opcode::InlineAsm => {
                return Err(Error::new(
                    "the address of an intrinsic or of inline assembly is taken",
                ));
            }
            _ => self.expression(value)?,
        })
    }

    fn constant_of_bytes(&mut self, ty: Type, bytes: &[u8]) -> Val {
        if let Shape::Aggregate | Shape::Vector { .. } = self.shape(ty) {
            return self.compose(ty, |this, index, member| {
                let offset = this.member_offset(ty, index).expect("members of whole bytes");
                this.constant_of_bytes(member, &bytes[offset as usize..])
            });
        }
        self.scalar_from(ty, |bit| {
            let rest = bytes[bit as usize / 8..].iter().take(8);
            rest.rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
        })
    }
}
