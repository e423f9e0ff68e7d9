//! Decides which register each web should be in, and where.
//!
//! Short webs come first, in the order of the code, which packs them into few registers. The rest
//! follow by weight, and nothing is ever taken back. A loop with more live values than registers
//! is *crowded*: a web competes there with the weight that it has in that loop alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use stoac_ir::analysis::Loop;
use stoac_ir::machine::{MachineFunction, PReg, RegClass, RegSet, VReg};
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::store::{Column, Span};

use super::liveness::{Point, Segment};
use super::occupancy::Occupancy;
use super::survey::{Survey, Surveyor};
use super::{Facts, Fuel, cost};
use crate::machine::registers::only;

/// A short web spans at most this many points of one block.
const SHORT: Point = 48;
/// Saving and restoring a register, in memory accesses, less what later webs may gain by it.
const FIRST_SAVE_COST: f32 = 1.4;
/// Moving a value to another register ahead of a loop, and back after it.
const MOVE_COST: f32 = 0.75;
const FUEL_PER_INST: usize = 24;
const FUEL_PER_WEB: usize = 32;
/// What a survey costs before its first step.
const FUEL_PER_SURVEY: usize = 8;

/// A web, to be planned within a loop. The order is that of urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    priority: u32,
    leader: Reverse<VReg>,
    /// `None` for the whole web.
    window: Option<Loop>,
    /// The register that it has around the window.
    outside: PReg,
    /// It only passes through, so it keeps that register or has none.
    is_unused: bool,
}

/// A value that should be in a register at the top of a loop.
#[derive(Clone, Copy)]
pub struct Resident {
    pub top: Point,
    pub vreg: VReg,
    pub reg: PReg,
}

#[derive(Clone, Copy)]
struct Piece {
    leader: VReg,
    start: Point,
    end: Point,
    reg: PReg,
}

#[derive(Clone, Copy, Default)]
struct Home {
    /// The register of the whole web, or else that of its latest piece.
    reg: PReg,
    pieces: Span,
}

#[derive(Default)]
pub struct Plan {
    /// The registers that are planned for a web or demanded by an instruction.
    pub busy: Occupancy,
    /// The registers that cost nothing more to use: the caller's to save, or already planned.
    pub usable: RegSet,
    /// In order.
    pub residents: Vec<Resident>,
    /// The registers that a web still to be planned would like.
    wished: Occupancy,
    homes: Column<VReg, Home>,
    pieces: Vec<Piece>,
    tasks: BinaryHeap<Task>,
    short: Vec<VReg>,
    loop_tops: Vec<Point>,
    /// For each loop, the registers of the banks that it is crowded in.
    crowded: Column<Loop, RegSet>,
    /// For each bank, the tops of those loops, in order.
    crowded_tops: [Vec<Point>; 2],
    pressure: Vec<[i32; 2]>,
    survey: Survey,
    fuel: Fuel,
}

impl Plan {
    pub fn make(&mut self, function: &MachineFunction, facts: Facts<'_>, profile: &mut Profile) {
        let Facts { registers, liveness, webs, .. } = facts;
        self.reset(function, facts);
        for leader in function.vregs.slots.ids().filter(|&vreg| webs.leader(vreg) == vreg) {
            let (web, segments) = (webs.web(leader), webs.segments(liveness, leader));
            let Some((start, end)) = hull(segments) else { continue };
            let is_short =
                end - start <= SHORT && end <= liveness.points(liveness.block_at(start)).end;
            if web.hint != PReg::NONE && (registers.of(web.class) & self.usable).contains(web.hint)
            {
                let taken = union(&self.busy, segments) | union(&self.wished, segments);
                if !taken.contains(web.hint) && is_short {
                    self.assign(facts, leader, web.hint);
                    continue;
                } else if !taken.contains(web.hint) {
                    segments
                        .iter()
                        .for_each(|it| self.wished.add(it.start, it.end, only(web.hint)));
                }
            }
            if is_short { self.short.push(leader) } else { self.postpone(facts, leader) }
        }
        for index in 0..self.short.len() {
            let leader = self.short[index];
            if !self.try_whole(facts, leader) {
                self.postpone(facts, leader);
            }
        }
        while let Some(task) = self.tasks.pop() {
            let leader = task.leader.0;
            let window = task.window.or_else(|| {
                self.fuel.add(FUEL_PER_WEB);
                let window = self.enclosing_loop(facts, leader);
                let is_done =
                    !self.meets_crowd(facts, leader, window) && self.try_whole(facts, leader);
                profile.count(Counter::Splits, usize::from(!is_done));
                (!is_done).then_some(window)
            });
            if let Some(window) = window.filter(|_| self.fuel.burn(FUEL_PER_SURVEY).is_some()) {
                self.split(function, facts, task, window);
            }
        }
        self.residents.sort_unstable_by_key(|resident| (resident.top, resident.reg));
        self.pieces.sort_unstable_by_key(|piece| (piece.leader, piece.start));
        let mut start = 0;
        for pieces in self.pieces.chunk_by(|a, b| a.leader == b.leader) {
            self.homes[pieces[0].leader].pieces = Span::between(start, start + pieces.len());
            start += pieces.len();
        }
    }

    /// The register that is planned for a web at `point`.
    #[inline]
    pub fn at(&self, leader: VReg, point: Point) -> Option<PReg> {
        let home = self.homes[leader];
        if home.pieces.is_empty() {
            return (home.reg != PReg::NONE).then_some(home.reg);
        }
        let pieces = &self.pieces[home.pieces.range()];
        let piece = pieces.get(pieces.partition_point(|piece| piece.end <= point))?;
        (piece.start <= point).then_some(piece.reg)
    }

    fn reset(&mut self, function: &MachineFunction, facts: Facts<'_>) {
        let Facts { registers, liveness, loops, .. } = facts;
        self.busy.reset(liveness.point_bound());
        self.wished.reset(liveness.point_bound());
        self.usable = registers.allocatable - registers.file.callee_saved;
        for &(point, regs) in &liveness.demands {
            self.busy.add(point, point + 1, regs);
        }
        self.homes.refill(function.vregs.bound(), Home::default());
        self.pieces.clear();
        self.residents.clear();
        self.short.clear();
        self.fuel = Fuel::for_function(liveness.point_bound() / 2, FUEL_PER_INST);
        self.loop_tops.clear();
        self.crowded_tops.iter_mut().for_each(Vec::clear);
        self.crowded.refill(loops.bound(), RegSet::EMPTY);
        if loops.bound() > 1 {
            self.find_crowds(function, facts);
        }
    }

    fn find_crowds(&mut self, function: &MachineFunction, facts: Facts<'_>) {
        let Facts { registers, liveness, loops, .. } = facts;
        let banks = [RegClass::INT, RegClass::FLOAT].map(|class| registers.of(class));
        self.pressure.clear();
        self.pressure.resize(liveness.point_bound() + 1, [0; 2]);
        let mut press = |start: Point, end: Point, bank: usize, count: i32| {
            self.pressure[start as usize][bank] += count;
            self.pressure[end as usize][bank] -= count;
        };
        for segment in liveness.all_segments() {
            let bank = registers.bank(function.vregs.class[segment.vreg]);
            press(segment.start, segment.end, bank, 1);
        }
        for &(point, regs) in &liveness.demands {
            for (bank, &members) in banks.iter().enumerate() {
                press(point, point + 1, bank, (regs & members).0.count_ones() as i32);
            }
        }
        let mut live = [0; 2];
        for &block in &function.layout {
            let (points, mut peak) = (liveness.points(block), [0; 2]);
            for change in &self.pressure[points.start as usize..points.end as usize] {
                live = [live[0] + change[0], live[1] + change[1]];
                peak = [peak[0].max(live[0]), peak[1].max(live[1])];
            }
            for (peak, members) in peak.into_iter().zip(banks) {
                if peak > members.0.count_ones() as i32 {
                    self.crowded[loops.innermost(block)] |= members;
                }
            }
        }
        for id in loops.ids() {
            let crowded = self.crowded[id];
            self.crowded[loops.parent(id)] |= crowded;
        }
        for &header in function.layout.iter().filter(|&&block| loops.is_header(block)) {
            let top = liveness.points(header).start;
            self.loop_tops.push(top);
            for (tops, members) in self.crowded_tops.iter_mut().zip(banks) {
                if !(self.crowded[loops.innermost(header)] & members).is_empty() {
                    tops.push(top);
                }
            }
        }
    }

    fn postpone(&mut self, facts: Facts<'_>, leader: VReg) {
        let segments = facts.webs.segments(facts.liveness, leader);
        let size: Point = segments.iter().map(|segment| segment.end - segment.start).sum();
        // Of two webs that gain the same, the smaller leaves more to others.
        let priority = facts.webs.web(leader).weight * (1.0 + 32.0 / (size as f32 + 32.0));
        self.tasks.push(Task {
            priority: priority.to_bits(),
            leader: Reverse(leader),
            window: None,
            outside: PReg::NONE,
            is_unused: false,
        });
    }

    /// The innermost loop around the whole web, or one further out when the fuel is spent.
    fn enclosing_loop(&mut self, facts: Facts<'_>, leader: VReg) -> Loop {
        let Facts { liveness, loops, webs, .. } = facts;
        let (start, end) = hull(webs.segments(liveness, leader)).expect("a web that is live");
        let mut id = loops.innermost(liveness.block_at(start));
        while !loops.contains(id, liveness.block_at(end - 1)) {
            id = self.fuel.burn(1).map_or(Loop::NONE, |()| loops.parent(id));
        }
        id
    }

    /// Whether the web is live at the top of a crowded loop within `window`.
    fn meets_crowd(&self, facts: Facts<'_>, leader: VReg, window: Loop) -> bool {
        let Facts { registers, liveness, loops, webs, .. } = facts;
        let tops = &self.crowded_tops[registers.bank(webs.web(leader).class)];
        let own_top = liveness.points(loops.header(window)).start;
        !tops.is_empty()
            && webs.segments(liveness, leader).iter().any(|segment| {
                let next = tops.partition_point(|&top| top < segment.start || top == own_top);
                tops.get(next).is_some_and(|&top| top < segment.end)
            })
    }

    /// Gives the whole web a register, if one is free and costs nothing.
    fn try_whole(&mut self, facts: Facts<'_>, leader: VReg) -> bool {
        let (web, segments) = (facts.webs.web(leader), facts.webs.segments(facts.liveness, leader));
        let free = (facts.registers.of(web.class) & self.usable) - union(&self.busy, segments);
        let reg = self.choose(facts, leader, free, segments);
        reg.inspect(|&reg| self.assign(facts, leader, reg)).is_some()
    }

    /// The best of registers that cost the same.
    fn choose(
        &self,
        facts: Facts<'_>,
        leader: VReg,
        among: RegSet,
        segments: &[Segment],
    ) -> Option<PReg> {
        let web = facts.webs.web(leader);
        let hints = [self.homes[leader].reg, web.hint];
        let hint = hints.into_iter().find(|&hint| hint != PReg::NONE && among.contains(hint));
        if hint.is_some() || among.is_empty() {
            return hint;
        }
        let unwished = among - union(&self.wished, segments);
        let first = |class, set| facts.registers.first(class, set);
        first(web.preferred, unwished)
            .or_else(|| first(web.preferred, among))
            .or_else(|| first(web.class, unwished))
            .or_else(|| first(web.class, among))
    }

    fn assign(&mut self, facts: Facts<'_>, leader: VReg, reg: PReg) {
        self.homes[leader].reg = reg;
        for &segment in facts.webs.segments(facts.liveness, leader) {
            self.occupy(segment, reg);
        }
    }

    #[inline]
    fn occupy(&mut self, Segment { start, end, vreg }: Segment, reg: PReg) {
        self.busy.add(start, end, only(reg));
        let tops = &self.loop_tops[self.loop_tops.partition_point(|&top| top < start)..];
        let covered = tops.iter().take_while(|&&top| top < end);
        self.residents.extend(covered.map(|&top| Resident { top, vreg, reg }));
    }

    /// Plans the web within `window` but for the loops inside it that need a plan of their own.
    fn split(&mut self, function: &MachineFunction, facts: Facts<'_>, task: Task, window: Loop) {
        let leader = task.leader.0;
        let web = facts.webs.web(leader);
        let regs = facts.registers.of(web.class);
        let mut survey = std::mem::take(&mut self.survey);
        let (busy, crowded, fuel) = (&self.busy, &self.crowded, &mut self.fuel);
        let surveyor = Surveyor { function, facts, busy, crowded, fuel, survey: &mut survey };
        if surveyor.run(leader, window, regs).is_some() {
            let regs = if task.is_unused { only(task.outside) } else { regs };
            let prologue = facts.wrapping.prologue();
            let saves = prologue.map_or(1.0, |block| cost(function.blocks.frequency[block]));
            let reg = self.cheapest(facts, task, regs, saves.min(1.0), &survey);
            self.commit(leader, reg, &survey);
        }
        self.survey = survey;
    }

    /// The best of `regs`, if any beats memory. Registers are saved `saves` times for each entry.
    fn cheapest(
        &self,
        facts: Facts<'_>,
        task: Task,
        regs: RegSet,
        saves: f32,
        survey: &Survey,
    ) -> Option<PReg> {
        let (mut lowest, mut best) = (survey.cost_in_memory(), RegSet::EMPTY);
        let (first, last) = (survey.stretches.first()?.segment, survey.stretches.last()?.segment);
        let wished = self.wished.union(first.start, last.end);
        for reg in regs.iter() {
            let mut cost = survey.cost_in(reg);
            if !self.usable.contains(reg) {
                cost += FIRST_SAVE_COST * saves;
            }
            if reg != task.outside {
                // Whoever passes through in that register has to move too.
                let moves = if wished.contains(reg) { 2.0 } else { 1.0 };
                cost += MOVE_COST * moves * survey.entries;
            }
            if cost < lowest {
                (lowest, best) = (cost, only(reg));
            } else if cost == lowest && !best.is_empty() {
                best.insert(reg);
            }
        }
        self.choose(facts, task.leader.0, best, &[Segment { end: last.end, ..first }])
    }

    fn commit(&mut self, leader: VReg, reg: Option<PReg>, survey: &Survey) {
        for inner in &survey.loops {
            let is_planned = reg.is_some_and(|reg| !inner.is_crowded && !inner.lost.contains(reg));
            if !is_planned && (inner.is_used || inner.is_crowded && reg.is_some()) {
                self.tasks.push(Task {
                    priority: inner.weight.to_bits(),
                    leader: Reverse(leader),
                    window: Some(inner.id),
                    outside: reg.unwrap_or_default(),
                    is_unused: !inner.is_used,
                });
            }
        }
        let Some(reg) = reg else { return };
        for stretch in survey.stretches.iter().filter(|stretch| !stretch.lost.contains(reg)) {
            let Segment { start, end, .. } = stretch.segment;
            if stretch.is_crowded {
                if !self.wished.union(start, end).contains(reg) {
                    self.wished.add(start, end, only(reg));
                }
                continue;
            }
            self.occupy(stretch.segment, reg);
            self.usable.insert(reg);
            self.homes[leader].reg = reg;
            match self.pieces.last_mut() {
                Some(last) if (last.leader, last.end, last.reg) == (leader, start, reg) => {
                    last.end = end;
                }
                _ => self.pieces.push(Piece { leader, start, end, reg }),
            }
        }
    }
}

pub fn hull(segments: &[Segment]) -> Option<(Point, Point)> {
    Some((segments.first()?.start, segments.last()?.end))
}

#[inline]
fn union(occupancy: &Occupancy, segments: &[Segment]) -> RegSet {
    segments.iter().fold(RegSet::EMPTY, |all, it| all | occupancy.union(it.start, it.end))
}
