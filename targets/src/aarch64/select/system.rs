//! Thread-local storage, and intrinsics about the machine.

use stoac_ir::machine::{Anchor, RegSet, Via};
use stoac_ir::{Align, GlobalId, TlsModel, Type};
use stoac_isel::{Builder, Node, Op, Pointer, Transfer, Ty, Val};

use super::{A, Native};
use crate::aarch64::registers::{LR, x};

/// Where Windows' block for a thread has the address of its array of modules' storage.
const STORAGE_ARRAY: u64 = 0x58;

fn add_thread_offset(builder: &mut Builder, block: Node, id: GlobalId) -> Node {
    let variable = builder.dag.address(Ty::I64, Anchor::Global(id), Via::TlsOffset);
    Native::new(A::AddThreadOffset, 8).value(builder, Ty::I64, [block, variable])
}

pub(super) fn elf_thread_local(builder: &mut Builder, id: GlobalId) -> Node {
    let thread = Native::new(A::ThreadPointer, 8).effect(builder, Ty::I64);
    let variable = builder.dag.address(Ty::I64, Anchor::Global(id), Via::TlsGot);
    let offset = match builder.tls_model(id) {
        TlsModel::LocalExec => return add_thread_offset(builder, thread, id),
        TlsModel::InitialExec => variable,
        _ => {
            let (head, clobbers) = (A::TlsDescriptor.head(8), RegSet::of(&[x(1), LR]));
            let mut transfer = Transfer { head, clobbers, ..builder.new_transfer() };
            let offset = builder.output(&mut transfer, Ty::I64, x(0));
            builder.perform(Op::Constrained, variable, transfer);
            builder.machine.frame.needs.makes_calls = true;
            offset
        }
    };
    builder.binary(Op::Add, thread, offset)
}

pub(super) fn windows_thread_local(builder: &mut Builder, id: GlobalId) -> Node {
    let at = |base| Pointer::new(base, Align::ONE);
    let thread = Native::new(A::MovPlatform, 8).effect(builder, Ty::I64);
    let array = builder.load_node(Ty::I64, at(thread).plus(STORAGE_ARRAY));
    let symbols = &mut builder.machine.runtime_symbols;
    let anchor = Anchor::Runtime(symbols.len() as u32);
    symbols.push("_tls_index");
    let index = builder.anchor(anchor);
    let index = builder.load_node(Ty::I32, at(index));
    let index = builder.convert(index, Ty::I64, Op::ZExt);
    let offset = builder.binary_imm(Op::Shl, index, 3);
    let entry = builder.binary(Op::Add, array, offset);
    let block = builder.load_node(Ty::I64, at(entry));
    add_thread_offset(builder, block, id)
}

pub(super) fn intrinsic(
    builder: &mut Builder,
    name: &[u8],
    ty: Type,
    args: &[Val],
    is_windows: bool,
) -> Option<Val> {
    let node = match (name, ty, args) {
        (b"returnaddress", Type::PTR, &[depth]) => {
            let record = builder.frame_address(depth);
            let address = builder.load_node(Ty::I64, Pointer::new(record, Align::ONE).plus(8));
            // A caller may have signed its own. Our frame record restores the link.
            match builder.dag.as_const(depth.node) {
                Some(0) => address,
                _ => Native::new(A::StripSignature, 8).value(builder, Ty::I64, [address]),
            }
        }
        (b"addressofreturnaddress", Type::PTR, _) => {
            let own = builder.zero(Type::I32);
            let record = builder.frame_address(own);
            builder.offset(record, 8)
        }
        (b"sponentry" | b"sponentry.p0", Type::PTR, []) => builder.anchor(Anchor::Incoming),
        (b"eh.dwarf.cfa", Type::PTR, &[offset]) => {
            let (base, offset) =
                (builder.anchor(Anchor::Incoming), builder.convert(offset.node, Ty::I64, Op::SExt));
            builder.binary(Op::Add, base, offset)
        }
        (b"thread.pointer", Type::PTR, _) if !is_windows => {
            Native::new(A::ThreadPointer, 8).effect(builder, Ty::I64)
        }
        (b"read_register x18", Type::I64, _) => {
            Native::new(A::MovPlatform, 8).effect(builder, Ty::I64)
        }
        (b"clear_cache", Type::VOID, [_, _]) => {
            builder.call_runtime("__clear_cache", ty, args).node
        }
        (b"readcyclecounter" | b"readsteadycounter", Type::I64, []) => {
            Native::new(A::ReadCounter, 8).effect(builder, Ty::I64)
        }
        (b"aarch64.hint", Type::VOID, &[hint]) => {
            let imm = builder.dag.as_const(hint.node).filter(|&it| it < 128)? as u8;
            Native { imm, ..Native::new(A::Hint, 4) }.effect(builder, Ty::None)
        }
        // The strongest barrier of each kind serves for all.
        (b"aarch64.isb", Type::VOID, [_]) => Native::new(A::Isb, 4).effect(builder, Ty::None),
        (b"aarch64.dmb" | b"aarch64.dsb", Type::VOID, [_]) => {
            Native::new(A::Dsb, 4).effect(builder, Ty::None)
        }
        _ => return None,
    };
    Some(Val { ty, node })
}
