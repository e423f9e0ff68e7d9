//! Addresses: of globals, of stack allocations, and of members.

use stoac_ir::machine::{Anchor, Home, SlotKind, Via};
use stoac_ir::{
    Access, Align, Allocation, Error, Flags, GlobalId, Opcode, Result, TlsModel, Type, TypeKind,
    Value,
};

use super::wishes::Protection;
use crate::{Builder, Extension, Node, Op, Pointer, Relocation, Ty, Val};

impl Builder<'_> {
    pub(super) fn global_address(&mut self, id: GlobalId, ty: Type) -> Val {
        let global = &self.module.globals[id];
        let node = if global.tls.is_some() {
            self.target.thread_local_address(self, id)
        } else {
            let is_near = self.target.is_near(global, self.options.relocation);
            let via = if is_near { Via::Direct } else { Via::Got };
            self.dag.address(self.caps.word, Anchor::Global(id), via)
        };
        self.resize(self.val(node), ty, Extension::Zero)
    }

    /// The cheapest way to a thread-local variable that it and the kind of program allow.
    pub fn tls_model(&self, id: GlobalId) -> TlsModel {
        let global = &self.module.globals[id];
        let possible = match (self.options.relocation == Relocation::Pic, global.is_dso_local()) {
            (true, false) => TlsModel::GeneralDynamic,
            (true, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalExec,
        };
        possible.max(global.tls.unwrap_or_default())
    }

    /// The address of a function or a variable of the runtime.
    pub fn runtime_symbol(&mut self, name: &'static str) -> Node {
        if let Some(&known) = self.scratch.runtime.get(name) {
            return known;
        }
        let anchor = Anchor::Runtime(self.machine.runtime_symbols.len() as u32);
        self.machine.runtime_symbols.push(self.target.runtime_name(name));
        let node = self.dag.address(self.caps.word, anchor, Via::Got);
        self.scratch.runtime.insert(name, node);
        node
    }

    /// The place that a load, a store or an atomic instruction accesses.
    #[inline(always)]
    pub(super) fn accessed(&mut self, inst: Value, address: Value) -> Result<Pointer> {
        let Access { align, ordering, .. } = self.function.imm(inst);
        let volatile = self.function.flags(inst).contains(Flags::VOLATILE);
        let address = self.value(address)?;
        Ok(Pointer { volatile, ordering, ..self.pointer(address, align)? })
    }

    #[inline]
    pub(super) fn pointer(&mut self, address: Val, align: Align) -> Result<Pointer> {
        let Some(space @ 1..) = address.ty.address_space() else {
            return Ok(Pointer::new(address.node, align));
        };
        let unknown = || Error::unsupported(format_args!("an access to address space {space}"));
        let segment = self.target.segment(space).ok_or_else(unknown)?;
        let base = self.cast(Opcode::AddrSpaceCast, address, Type::PTR).node;
        Ok(Pointer { segment, ..Pointer::new(base, align) })
    }

    pub(super) fn allocate(&mut self, inst: Value) -> Result<Val> {
        let (function, ty) = (self.function, self.function.ty(inst));
        let (Allocation { ty: element, align }, count) =
            (function.imm(inst), function.args(inst)[0]);
        if function.flags(inst).intersects(Flags::IN_ALLOCA | Flags::SWIFT_ERROR) || ty != Type::PTR
        {
            return Err(Error::unsupported(
                "an alloca with inalloca, swifterror or an address space",
            ));
        }
        let size = self.size_of(element)?;
        let Some(count) = function.as_uint(count).filter(|_| self.source == function.entry())
        else {
            let count = self.value(count)?;
            return Ok(Val { ty, node: self.grow_stack(count, size, align) });
        };
        let bytes = u32::try_from(size.saturating_mul(count)).ok().filter(|&bytes| bytes < 1 << 31);
        let bytes = bytes.ok_or_else(|| Error::unsupported("a stack frame of more than 1 GiB"))?;
        let is_buffer =
            self.entry.guard.is_some() && (count > 1 || self.holds_array(element, false));
        // Each allocation has an address of its own.
        let node = self.slot(
            bytes.max(1),
            align,
            if is_buffer { SlotKind::Buffer } else { SlotKind::Local },
        );
        self.note_home(inst, node);
        Ok(Val { ty, node })
    }

    /// Tells debug information that a value is an address in the frame.
    pub(super) fn note_home(&mut self, value: Value, address: Node) {
        if let Some(place) = self.dag.place(address).filter(|_| self.entry.is_described) {
            self.machine.homes.push((value, Home::Frame(place.anchor, place.offset)));
        }
    }

    pub(super) fn size_of(&self, ty: Type) -> Result<u64> {
        let layout = self.module.types.layout(ty);
        layout.map(|layout| layout.size).ok_or_else(|| Error::unsupported("scalable vectors"))
    }

    fn grow_stack(&mut self, count: Val, size: u64, align: Align) -> Node {
        self.machine.frame.needs.dynamic = true;
        let count = self.resize(count, self.word_type(), Extension::Zero).node;
        let (bytes, top) =
            (self.binary_imm(Op::Mul, count, size), self.effect(Op::StackTop, self.caps.word, []));
        let lowered = self.binary(Op::Sub, top, bytes);
        let align = align.max(self.caps.stack_align).bytes();
        let address = self.binary_imm(Op::And, lowered, align.wrapping_neg());
        self.effect(Op::GrowStack, Ty::None, [address]);
        address
    }

    /// Whether the function's wish for a stack protector applies to an `alloca`.
    pub(super) fn is_protected(&self, alloca: Value) -> bool {
        let element = self.function.imm::<Allocation>(alloca).ty;
        self.wishes.protection >= Protection::AnyLocals
            || self.function.as_uint(self.function.args(alloca)[0]) != Some(1)
            || self.holds_array(element, true)
    }

    fn holds_array(&self, ty: Type, of_characters: bool) -> bool {
        // Past this many types the answer is the careful one.
        const BUDGET: usize = 256;
        let mut pending = vec![ty];
        for _ in 0..BUDGET {
            let Some(ty) = pending.pop() else { return false };
            match self.module.types.kind(ty) {
                TypeKind::Array { element, len } => {
                    if !of_characters || (element == Type::I8 && len >= self.wishes.protected_bytes)
                    {
                        return true;
                    }
                    pending.push(element);
                }
                TypeKind::Struct { fields, .. } => pending.extend(fields.iter().take(BUDGET)),
                _ => {}
            }
        }
        true
    }

    pub(super) fn element_address(&mut self, inst: Value) -> Result<Val> {
        let ty = self.function.ty(inst);
        if ty.is_scalar() {
            return self.lane_address(inst, 0);
        }
        let lanes = (0..self.member_count(ty)).map(|lane| self.lane_address(inst, lane));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        Ok(self.compose(ty, |_, lane, _| lanes[lane as usize]))
    }

    /// Constant offsets are added last, where a load or a store can take them over.
    #[inline]
    fn lane_address(&mut self, inst: Value, lane: u32) -> Result<Val> {
        let (function, types) = (self.function, &self.module.types);
        let (&base, indices) = function.args(inst).split_first().expect("a base");
        let base = self.value(base)?;
        let (mut address, mut offset) = (self.lane_of(base, lane), 0i64);
        let mut ty: Type = function.imm(inst);
        for (depth, &index) in indices.iter().enumerate() {
            if depth != 0 {
                if let offsets @ [_, ..] = types.field_offsets(ty) {
                    let field = function
                        .as_uint(index)
                        .map(|it| it as u32)
                        .or_else(|| self.constant_lane(index, 0));
                    let field = field.expect("a constant field");
                    offset = offset.wrapping_add(offsets[field as usize] as i64);
                    ty = self.member_type(ty, field);
                    continue;
                }
                ty = self.member_type(ty, 0);
            }
            let known = function.as_sint(index);
            if known == Some(0) {
                continue;
            }
            let stride = if ty == Type::I8 { 1 } else { self.size_of(ty)? as i64 };
            if let Some(known) = known {
                offset = offset.wrapping_add(known.wrapping_mul(stride));
                continue;
            }
            let index = self.value(index)?;
            let index = self.lane_of(index, lane);
            let index = self.resize(index, address.ty, Extension::Sign);
            let scaled = if stride == 1 { index } else { self.int_imm(Op::Mul, index, stride) };
            if address.node >= self.dag.open.first || self.dag.op(address.node).is_constant() {
                let (origin, earlier) = self.dag.split_offset(address.node);
                (address.node, offset) = (origin, offset.wrapping_add(earlier));
            }
            address = self.int(Op::Add, address, scaled);
        }
        Ok(match self.exact(address.ty) {
            Some(_) => Val { node: self.offset(address.node, offset), ..address },
            None => self.int_imm(Op::Add, address, offset),
        })
    }
}
