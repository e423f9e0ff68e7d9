//! Live ranges over a numbering of the code in which loops are contiguous.
//!
//! A value's range is found by walking from its uses back to its definition. A loop that lacks the
//! definition is taken in one step. When the fuel runs out, the range has no holes: it runs from
//! the definition to the end of the outermost such loop around the last use.

use std::ops::Range;

use stoac_ir::Block;
use stoac_ir::analysis::{Cfg, Loop, Loops};
use stoac_ir::machine::{
    Constraint, Inst, MachineFunction, Opcode, Operand, PReg, RegClass, RegSet, Role, Traits, VReg,
};
use stoac_ir::store::{Column, Pool, Span};

use super::{Fuel, cost};
use crate::machine::registers::fixed_register;

const FUEL_PER_INST: usize = 48;
const FUEL_PER_VALUE: usize = 32;

/// Instruction `n` reads its uses at point `2n`, and runs at `2n + 1`. Its results are there at
/// `2n + 2`, so only a value that outlives it meets what it clobbers.
pub type Point = u32;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: Point,
    pub end: Point,
    pub vreg: VReg,
}

#[derive(Clone, Copy, Default)]
pub struct Value {
    pub def: Point,
    /// `NONE` for a block parameter.
    pub origin: Inst,
    /// How often it is defined and used, jumps aside.
    pub weight: f32,
    /// The register that its hottest fixed operand names.
    pub hint: PReg,
    /// A narrower class that some operand wants.
    pub subset: Option<RegClass>,
    pub is_rematerializable: bool,
    hint_weight: f32,
    /// It is dead from here on.
    horizon: Point,
    segments: Span,
    uses: Span,
}

/// Two values that save a move by sharing a register.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub values: [VReg; 2],
    pub frequency: f32,
}

#[derive(Default)]
pub struct Liveness {
    pub values: Column<VReg, Value>,
    /// Parameters with their arguments.
    pub passed: Vec<Affinity>,
    /// Results with the operands that they are tied to or copied from.
    pub tied: Vec<Affinity>,
    /// The registers that each instruction with any keeps from the values that outlive it.
    pub demands: Vec<(Point, RegSet)>,
    points: Column<Block, Span>,
    /// By instruction number.
    blocks: Vec<Block>,
    segments: Pool<Segment>,
    uses: Vec<Point>,
    unsorted_uses: Vec<(VReg, Point)>,
    open_loops: Vec<Range<Point>>,
    walk: Walk,
}

#[derive(Default)]
struct Walk {
    /// The last value that was found live into the block, and out of it.
    seen: Column<Block, [VReg; 2]>,
    pending: Vec<Block>,
    found: Vec<(Point, Point)>,
    fuel: Fuel,
}

impl Liveness {
    pub fn compute(&mut self, function: &MachineFunction, cfg: &Cfg, loops: &Loops) {
        self.points.refill(function.blocks.bound(), Span::EMPTY);
        self.blocks.clear();
        for &block in &function.layout {
            let (start, count) = (self.blocks.len(), function.blocks.insts[block].len());
            self.blocks.resize(start + count, block);
            self.points[block] = Span::between(2 * start, 2 * (start + count));
        }
        self.scan(function, loops);
        self.sort_uses();

        let mut walk = std::mem::take(&mut self.walk);
        walk.seen.refill(function.blocks.bound(), [VReg::NONE; 2]);
        walk.fuel = Fuel::for_function(self.blocks.len(), FUEL_PER_INST);
        self.segments.clear();
        for vreg in function.vregs.slots.ids() {
            let Value { def, horizon, uses, .. } = self.values[vreg];
            if uses.is_empty() {
                continue;
            }
            let start = self.segments.mark();
            let is_local = horizon <= self.points(self.block_at(def)).end;
            if is_local || walk.explore(self, cfg, loops, vreg).is_none() {
                self.segments.push(Segment { start: def, end: horizon, vreg });
            } else {
                self.segments.collect(walk.found.iter().map(|&(start, end)| Segment {
                    start,
                    end,
                    vreg,
                }));
            }
            self.values[vreg].segments = self.segments.since(start);
        }
        self.walk = walk;
    }

    fn scan(&mut self, function: &MachineFunction, loops: &Loops) {
        self.values.refill(function.vregs.bound(), Value::default());
        self.passed.clear();
        self.tied.clear();
        self.demands.clear();
        self.unsorted_uses.clear();
        self.open_loops.clear();
        for &block in &function.layout {
            let (top, frequency) = (self.points(block).start, function.blocks.frequency[block]);
            while self.open_loops.pop_if(|open| open.end <= top).is_some() {}
            if loops.is_header(block) {
                self.open_loops.push(self.loop_points(loops, loops.innermost(block)));
            }
            for &param in function.params_of(block) {
                self.values[param].def = top;
            }
            for (point, &inst) in (top..).step_by(2).zip(function.insts_of(block)) {
                if function.insts.head[inst].opcode != Opcode::JUMP {
                    self.scan_inst(function, inst, point, cost(frequency));
                    continue;
                }
                let params = function.params_of(function.succs_of(block)[0]);
                for (&param, argument) in params.iter().zip(function.operands_of(inst)) {
                    self.note_use(argument.vreg, point + 1);
                    self.passed.push(Affinity { values: [param, argument.vreg], frequency });
                }
            }
        }
    }

    #[inline]
    fn scan_inst(&mut self, function: &MachineFunction, inst: Inst, point: Point, frequency: f32) {
        let (head, operands) = (function.insts.head[inst], function.operands_of(inst));
        let (commutes, ends) =
            (head.traits.contains(Traits::COMMUTES), head.traits.contains(Traits::TERMINATOR));
        let mut demanded = function.clobbers(inst);
        let mut overwritten = VReg::NONE;
        for &Operand { vreg, role, mut constraint, .. } in operands {
            if vreg.is_none() {
                continue;
            }
            let mut def = if role == Role::EarlyDef { point } else { point + 2 - u32::from(ends) };
            if let Constraint::Tied(index) = constraint {
                let source = operands[usize::from(index)];
                self.tied.push(Affinity { values: [vreg, source.vreg], frequency });
                if commutes && index == 1 && operands[2].vreg.is_some() {
                    self.tied.push(Affinity { values: [vreg, operands[2].vreg], frequency });
                } else if !ends {
                    overwritten = source.vreg;
                }
                def = if fixed_register(source).is_some() { def } else { point + 1 };
                constraint = source.constraint;
            }
            let value = &mut self.values[vreg];
            value.weight += frequency;
            // The other operands of a tied pair cannot be in its register.
            let mut lingers = overwritten.is_some() && overwritten != vreg;
            match constraint {
                Constraint::Fixed(reg) => {
                    demanded.insert(reg);
                    lingers = false;
                    if frequency > value.hint_weight {
                        (value.hint, value.hint_weight) = (reg, frequency);
                    }
                }
                Constraint::Subset(class) => value.subset = Some(class),
                Constraint::Class | Constraint::Tied(_) => {}
            }
            if role == Role::Use {
                self.note_use(vreg, point + u32::from(lingers));
            } else {
                (value.def, value.origin) = (def, inst);
                value.is_rematerializable = head.traits.contains(Traits::REMATERIALIZABLE)
                    && constraint == Constraint::Class
                    && function.vregs.is_made_anywhere(vreg);
            }
        }
        if head.opcode == Opcode::COPY && operands.iter().all(|operand| operand.vreg.is_some()) {
            self.tied.push(Affinity { values: [operands[0].vreg, operands[1].vreg], frequency });
        }
        if !demanded.is_empty() {
            self.demands.push((point + 1, demanded));
        }
    }

    #[inline]
    fn note_use(&mut self, vreg: VReg, point: Point) {
        self.unsorted_uses.push((vreg, point));
        let value = &mut self.values[vreg];
        value.uses.len += 1;
        value.horizon = value.horizon.max(point + 1);
        if self.open_loops.last().is_some_and(|innermost| innermost.start > value.def) {
            let outermost = self.open_loops.partition_point(|open| open.start <= value.def);
            value.horizon = value.horizon.max(self.open_loops[outermost].end);
        }
    }

    fn sort_uses(&mut self) {
        let mut start = 0;
        for value in self.values.as_mut_slice() {
            let count = value.uses.len;
            value.uses = Span { start, len: 0 };
            start += count;
        }
        self.uses.resize(start as usize, 0);
        for &(vreg, point) in &self.unsorted_uses {
            let uses = &mut self.values[vreg].uses;
            self.uses[uses.range().end] = point;
            uses.len += 1;
        }
    }

    /// One more than the last point.
    pub fn point_bound(&self) -> usize {
        2 * self.blocks.len()
    }

    #[inline]
    pub fn points(&self, block: Block) -> Range<Point> {
        let Span { start, len } = self.points[block];
        start..start + len
    }

    pub fn loop_points(&self, loops: &Loops, id: Loop) -> Range<Point> {
        let blocks = loops.blocks(id);
        self.points(blocks[0]).start..self.points(blocks[blocks.len() - 1]).end
    }

    #[inline]
    pub fn block_at(&self, point: Point) -> Block {
        self.blocks[point as usize / 2]
    }

    /// In order. A value without uses has none.
    #[inline]
    pub fn segments(&self, vreg: VReg) -> &[Segment] {
        &self.segments[self.values[vreg].segments]
    }

    pub fn all_segments(&self) -> &[Segment] {
        self.segments.as_slice()
    }

    /// The uses from `point` on, in the order of their instructions. One at a block's last point
    /// is a jump's argument.
    #[inline]
    pub fn uses_from(&self, vreg: VReg, point: Point) -> &[Point] {
        let uses = &self.uses[self.values[vreg].uses.range()];
        &uses[uses.partition_point(|&at| at & !1 < point)..]
    }

    /// The end of the segment around `point`, if the value is live there.
    #[inline]
    pub fn live_until(&self, vreg: VReg, point: Point) -> Option<Point> {
        let segments = self.segments(vreg);
        let segment = segments.get(segments.partition_point(|segment| segment.end <= point))?;
        (segment.start <= point).then_some(segment.end)
    }
}

impl Walk {
    /// Leaves the value's exact range in `found`, unless the fuel runs out.
    fn explore(&mut self, liveness: &Liveness, cfg: &Cfg, loops: &Loops, vreg: VReg) -> Option<()> {
        let def = liveness.values[vreg].def;
        let home = liveness.block_at(def);
        self.fuel.add(FUEL_PER_VALUE);
        self.found.clear();
        self.pending.clear();
        for &point in liveness.uses_from(vreg, 0) {
            let block = liveness.block_at(point);
            self.found.push((liveness.points(block).start.max(def), point + 1));
            self.pending.push(block);
        }
        while let Some(mut block) = self.pending.pop() {
            if block == home || self.seen[block][0] == vreg {
                continue;
            }
            let (mut id, mut whole) = (loops.innermost(block), Loop::NONE);
            while !loops.contains(id, home) && !loops.is_irreducible(id) {
                self.fuel.burn(1)?;
                (whole, id) = (id, loops.parent(id));
            }
            let mut preds = cfg.preds(block);
            if whole.is_some() {
                block = loops.header(whole);
                if self.seen[block][0] == vreg {
                    continue;
                }
                let points = liveness.loop_points(loops, whole);
                self.found.push((points.start, points.end));
                preds = cfg.preds(block);
                preds = &preds[..preds.partition_point(|&pred| !loops.contains(whole, pred))];
            }
            self.seen[block][0] = vreg;
            self.fuel.burn(preds.len())?;
            for &pred in preds {
                if std::mem::replace(&mut self.seen[pred][1], vreg) != vreg {
                    let points = liveness.points(pred);
                    self.found.push((points.start.max(def), points.end));
                    self.pending.push(pred);
                }
            }
        }
        self.found.sort_unstable_by_key(|&(start, _)| start);
        self.found.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Some(())
    }
}
