//! Calls of intrinsics.

use std::borrow::Cow;

use smallvec::SmallVec;
use stoac_ir::{
    Align, CallSite, Error, Intrinsic, IntrinsicRef, MetaValue, Opcode, Result, Type, TypeKind,
    Value,
};

use crate::{Builder, Condition, Extension, Node, Op, Operation, Pointer, Ty, Val};

/// In the order of their intrinsics.
#[rustfmt::skip]
const REDUCTIONS: [Operation; 15] = {
    use Intrinsic::{MaxNum, Maximum, MinNum, Minimum};
    use Op::{Add, And, FAdd, FMul, Mul, Or, SMax, SMin, UMax, UMin, Xor};
    use Operation::{Float, Int, Intrinsic as Call};
    [
        Int(Add), Int(Mul), Int(And), Int(Or), Int(Xor), Int(SMax), Int(SMin), Int(UMax), Int(UMin),
        Float(FAdd), Float(FMul), Call(MaxNum), Call(MinNum), Call(Maximum), Call(Minimum),
    ]
};

impl<'a> Builder<'a> {
    pub(super) fn intrinsic(&mut self, inst: Value) -> Result<()> {
        use Intrinsic::*;
        let function = self.function;
        let (ty, (&callee, operands)) =
            (function.ty(inst), function.args(inst).split_first().expect("a callee"));
        let IntrinsicRef { id, name } = function.imm(callee);
        if id == VaEnd || ((LifetimeStart..=FakeUse).contains(&id) && ty == Type::VOID) {
            return Ok(());
        }
        if matches!(id, Trap | UbsanTrap | DebugTrap) {
            let attrs = self.module.function_attrs(function.imm::<CallSite>(inst).attrs);
            if attrs.string("trap-func-name").is_some_and(|name| !name.is_empty()) {
                return Err(Error::unsupported("the attribute 'trap-func-name'"));
            }
        }
        if matches!(id, EhUnwindInit | EhSjljSetjmp | EhSjljLongjmp)
            && let Some(asm) = self.target.intrinsic_assembly(id)
        {
            let needs = &mut self.machine.frame.needs;
            needs.frame_pointer = true;
            needs.returns_twice |= id == EhSjljSetjmp;
            return self.inline_assembly(inst, &asm);
        }
        let args = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect::<Result<SmallVec<[Val; 4]>>>()?;
        let value = match id {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                return self.bulk_memory(id, inst, &args);
            }
            SAddOverflow => self.with_overflow(ty, (Op::Add, Condition::SAddOverflow), &args),
            UAddOverflow => self.with_overflow(ty, (Op::Add, Condition::UAddOverflow), &args),
            SSubOverflow => self.with_overflow(ty, (Op::Sub, Condition::SSubOverflow), &args),
            USubOverflow => self.with_overflow(ty, (Op::Sub, Condition::Ult), &args),
            SMulOverflow => self.with_overflow(ty, (Op::Mul, Condition::SMulOverflow), &args),
            UMulOverflow => self.with_overflow(ty, (Op::Mul, Condition::UMulOverflow), &args),
            Expect
            | ExpectWithProbability
            | LaunderInvariantGroup
            | StripInvariantGroup
            | Annotation
            | PtrAnnotation
            | ArithmeticFence
            | ThreadLocalAddress => args[0],
            SinCos | Frexp | Modf if !args[0].ty.is_scalar() => {
                self.pairs_by_lane(id, ty, args[0])?
            }
            _ if id == PtrMask || (Abs..=FpToUiSat).contains(&id) => {
                self.apply(Operation::Intrinsic(id), ty, &args)
            }
            _ if (ReduceAdd..=ReduceFMinimum).contains(&id) => {
                let (&vector, start) = args.split_last().expect("a vector");
                self.reduce(
                    REDUCTIONS[id as usize - ReduceAdd as usize],
                    start.first().copied(),
                    vector,
                )
            }
            _ if (StepVector..=MaskedCompressStore).contains(&id) => {
                self.vector_intrinsic(id, ty, &args)?
            }
            InvariantStart => self.zero(ty),
            IsConstant => self.constant(
                ty,
                (function.as_uint(operands[0]).is_some()
                    || function.op(operands[0]) == Opcode::Float)
                    .into(),
            ),
            // The size is unknown, which is 0 if a least size is asked for.
            ObjectSize => self.constant(ty, self.dag.imm(args[1].node) as i64 - 1),
            EhTypeIdFor => {
                self.selector(operands[0]).map(|selector| self.constant(ty, selector.into()))?
            }
            LoadRelative => {
                let offset = self.resize(args[1], args[0].ty, Extension::Sign);
                let entry = self.int(Op::Add, args[0], offset);
                let distance = self.load(Type::I32, Pointer::new(entry.node, Align::ONE));
                let distance = self.resize(distance, args[0].ty, Extension::Sign);
                self.int(Op::Add, args[0], distance)
            }
            _ => match self.machine_intrinsic(id, ty, &args)? {
                Some(node) => Val { ty, node },
                None => {
                    let name = self.name_for_target(IntrinsicRef { id, name }, operands)?;
                    self.target.lower_intrinsic(self, &name, ty, &args).ok_or_else(|| {
                        let name = String::from_utf8_lossy(&name);
                        Error::unsupported(format_args!(
                            "the intrinsic llvm.{}",
                            name.escape_debug()
                        ))
                    })?
                }
            },
        };
        self.define(inst, value);
        Ok(())
    }

    fn name_for_target(&self, callee: IntrinsicRef, operands: &[Value]) -> Result<Cow<'a, [u8]>> {
        let (module, function) = (self.module, self.function);
        let name = match callee.id {
            Intrinsic::Other => &module.names[callee.name],
            id => id.keyword().as_bytes(),
        };
        let name = name.strip_prefix(b"llvm.").unwrap_or(name);
        if let &[register] = operands
            && name.starts_with(b"read_register.")
            && function.op(register) == Opcode::Metadata
            && let Some(MetaValue::String(register)) =
                module.node(function.imm(register))?.values().next()
        {
            return Ok([b"read_register ", &**register].concat().into());
        }
        Ok(name.into())
    }

    /// The intrinsics about the stack and the processor that all targets do alike.
    fn machine_intrinsic(&mut self, id: Intrinsic, ty: Type, args: &[Val]) -> Result<Option<Node>> {
        use Intrinsic::*;
        Ok(Some(match id {
            VaStart if self.entry.saved_variadic.is_none() => {
                return Err(Error::new("llvm.va_start in a function that is not variadic"));
            }
            VaStart => {
                let (named, saved) = (self.entry.named.clone(), self.entry.saved_variadic);
                self.target.start_variadic(self, &named, saved, args[0].node);
                Node::NONE
            }
            VaCopy => {
                let [to, from] = [0, 1].map(|index| Pointer::new(args[index].node, Align::ONE));
                self.copy_inline(to, from, self.target.variadic_list_bytes().into());
                Node::NONE
            }
            StackSave | StackRestore => {
                self.machine.frame.needs.dynamic = true;
                match args {
                    [top] => self.effect(Op::SetStackTop, Ty::None, [top.node]),
                    _ => self.effect(Op::StackTop, self.caps.word, []),
                }
            }
            Trap | UbsanTrap => self.effect(Op::Trap, Ty::None, []),
            DebugTrap => self.effect(Op::DebugTrap, Ty::None, []),
            // The node's code is the locality, from 0 to 3.
            Prefetch => {
                let hint = Pointer {
                    segment: self.dag.imm(args[2].node) as u16 & 3,
                    ..Pointer::new(args[0].node, Align::ONE)
                };
                if self.caps.has(Op::Prefetch, self.caps.word)
                    && self.dag.as_const(args[3].node) == Some(1)
                {
                    self.access(Op::Prefetch, Ty::None, hint, [Node::NONE; 2]);
                }
                Node::NONE
            }
            FrameAddress if ty == Type::PTR => self.frame_address(args[0]),
            _ => return Ok(None),
        }))
    }

    /// The frame pointer of this function, or of the caller at a constant depth.
    pub fn frame_address(&mut self, depth: Val) -> Node {
        const MAX_DEPTH: u64 = 1024;
        self.machine.frame.needs.frame_pointer = true;
        let (word, depth) = (self.caps.word, self.dag.as_const(depth.node).unwrap_or(u64::MAX));
        if depth > MAX_DEPTH {
            return self.refuse(Type::PTR, format_args!("a frame over {MAX_DEPTH} calls up")).node;
        }
        let own = self.node(Op::FramePointer, word, []);
        (0..depth).fold(own, |frame, _| self.load_node(word, Pointer::new(frame, Align::ONE)))
    }

    fn with_overflow(&mut self, ty: Type, (op, condition): (Op, Condition), args: &[Val]) -> Val {
        let overflows = self.apply(Operation::Compare(condition), self.member_type(ty, 1), args);
        let result = self.apply(Operation::Int(op), args[0].ty, args);
        self.list(ty, &[result.node, overflows.node])
    }

    /// An intrinsic that gives two vectors.
    fn pairs_by_lane(&mut self, id: Intrinsic, ty: Type, vector: Val) -> Result<Val> {
        let fields = [0, 1].map(|index| self.module.types.scalar(self.member_type(ty, index)));
        let pair = self.module.types.intern(TypeKind::Struct { fields: &fields, packed: false })?;
        let pairs = (0..self.member_count(vector.ty)).map(|lane| {
            let lane = self.member(vector, lane);
            self.apply(Operation::Intrinsic(id), pair, &[lane])
        });
        let pairs: Vec<Val> = pairs.collect();
        Ok(self.compose(ty, |this, half, ty| {
            this.compose(ty, |this, lane, _| this.member(pairs[lane as usize], half))
        }))
    }
}
