//! Gives every stack slot its offset, and has the target build the prologue and the epilogues.

use stoac_ir::machine::{SlotKind, StackSlot};
use stoac_ir::{Block, Error, Result};

use super::Context;

/// Leaves every offset in the frame room to spare in 32 bits.
const MAX_FRAME_BYTES: u64 = 1 << 30;
const SMALL_BYTES: u32 = 16;

#[derive(Default)]
pub struct Scratch {
    /// Each slot after its rank.
    order: Vec<(u64, StackSlot)>,
    frameless: Vec<Block>,
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let frame = &mut context.function.frame;
    let slots = &mut frame.slots;
    let order = &mut context.scratch.frame.order;
    order.clear();
    // Small slots come first, for short offsets. The allocator numbers hot spill slots first, but
    // in code that is not optimised the variables are hotter than any of those.
    let optimize = context.optimize;
    order.extend(slots.slots.ids().map(|slot| {
        let (kind, size) = (slots.kind[slot], slots.size[slot].max(SMALL_BYTES));
        let is_hot = !optimize && kind == SlotKind::Local && size == SMALL_BYTES;
        let place = if is_hot { SlotKind::Spill } else { kind };
        let slack = slots.align[slot].bytes().leading_zeros();
        (
            (place as u64) << 41
                | u64::from(!is_hot) << 40
                | u64::from(size) << 8
                | u64::from(slack),
            slot,
        )
    }));
    order.sort_unstable();
    let mut end = 0;
    for &(_, slot) in order.iter() {
        let offset = slots.align[slot].round_up(end);
        slots.offset[slot] = offset as u32;
        end = offset + u64::from(slots.size[slot]);
    }
    let padding = frame.needs.realign.map_or(0, |align| align.bytes());
    if end + padding + u64::from(frame.needs.outgoing_bytes) > MAX_FRAME_BYTES {
        return Err(Error::unsupported("a stack frame of more than 1 GiB"));
    }
    frame.locals_bytes = end as u32;

    let (layout, wrapping) = (&mut context.function.layout, &context.scratch.wrapping);
    let frameless = &mut context.scratch.frame.frameless;
    frameless.clear();
    frameless.extend(layout.drain(..layout.partition_point(|&block| wrapping.is_frameless(block))));
    context.target.insert_prologue(context.function)?;
    context.function.layout.splice(..0, frameless.iter().copied());
    Ok(())
}
