//! ARM's build attributes: what the code needs of the processor and of the code that it is linked
//! with. Those left out say that it does not care.

use stoac_ir::{Align, Result};

use crate::Plan;
use crate::piece::{Class, Piece};

/// Tags with their values.
const FIXED: [(u8, u8); 10] = [
    (6, 10),   // ARMv7,
    (7, b'A'), // for applications,
    (8, 1),    // in ARM state,
    (9, 2),    // which may call Thumb-2.
    (20, 1),   // Floats have denormals,
    (21, 1),   // exceptions,
    (23, 3),   // and all of IEEE 754's numbers.
    (24, 1),   // It needs alignment to 8,
    (25, 1),   // and keeps the stack so.
    (34, 1),   // Accesses may be misaligned.
];

/// With the sizes of `wchar_t` and of enums, of which the linker reports a mismatch.
fn attributes(plan: &Plan) -> Result<Vec<(u8, u8)>> {
    let wide = plan.module.int_flag("wchar_size")?.filter(|size| matches!(size, 2 | 4));
    let enums = plan.module.int_flag("min_enum_size")?.map(|size| if size == 1 { 1 } else { 2 });
    let mut all = FIXED.to_vec();
    all.extend(wide.map(|size| (18, size as u8)).into_iter().chain(enums.map(|kind| (26, kind))));
    all.sort_unstable();
    Ok(all)
}

pub(crate) fn piece(plan: &Plan) -> Result<Piece> {
    const VERSION: u8 = b'A';
    const VENDOR: &[u8] = b"aeabi\0";
    const WHOLE_FILE: u8 = 1;
    let attributes = attributes(plan)?;
    let inner = 5 + 2 * attributes.len() as u32;
    let mut piece = Piece::default();
    piece.open(Class::Attributes, Align::ONE);
    piece.put(&[VERSION]);
    piece.put(&(4 + VENDOR.len() as u32 + inner).to_le_bytes());
    piece.put(VENDOR);
    piece.put(&[WHOLE_FILE]);
    piece.put(&inner.to_le_bytes());
    attributes.into_iter().for_each(|(tag, value)| piece.put(&[tag, value]));
    Ok(piece)
}

pub(crate) fn directives(plan: &Plan) -> Result<String> {
    let line = |(tag, value)| format!("\t.eabi_attribute\t{tag}, {value}\n");
    let lines: String = attributes(plan)?.into_iter().map(line).collect();
    let head = "\t.syntax\tunified\n\t.arch\tarmv7-a\n\t.arm\n\t.cfi_sections\t.debug_frame\n";
    Ok(head.to_owned() + &lines)
}
