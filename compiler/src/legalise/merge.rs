//! Merges loads, and stores, of adjacent bytes from one base into wider ones.
//!
//! Loads merge at the first and stores at the last, if nothing that they pass may touch the same memory. The members
//! become shuffles of the whole, which the next sweep folds.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::memory::{is_scalar_memory, piece_size};
use crate::ir::{Access, AccessFlags, AddressSpace, Args, Block, Effects, Flags, Function, Inst, Op, Type, Value};
use crate::opt::Context;

/// How many other accesses one may move across, which keeps the pass linear.
const WINDOW: usize = 96;

/// A simple load or store.
#[derive(Clone, Copy)]
struct Member {
    value: Value,
    /// Its position among the block's instructions that touch memory.
    rank: usize,
    /// `None` for a constant address.
    base: Option<Value>,
    offset: i64,
    bytes: u32,
    space: AddressSpace,
    access: Access,
    stores: bool,
}

impl Member {
    fn of(function: &Function, value: Value, rank: usize) -> Option<Self> {
        let inst = &function[value];
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let (mut base, mut offset) = (inst.args[0], 0);
        while let (Op::PtrAdd | Op::Bitcast, args) = (function[base].op, &function[base].args) {
            let Some(bytes) = args.get(1).map_or(Some(0), |&bytes| function.signed_constant(bytes)) else { break };
            (base, offset) = (args[0], bytes.wrapping_add(offset));
        }
        let (base, offset) =
            function.constant(base).map_or((Some(base), offset), |address| (None, offset.wrapping_add(address as i64)));
        let (bytes, space) = (
            inst.args.get(1).map_or(inst.ty, |&stored| function.ty(stored)).bytes(),
            function.ty(inst.args[0]).space()?,
        );
        let is_near = offset.unsigned_abs() < 1 << 62;
        (access.is_simple() && is_near).then_some(Self {
            value,
            rank,
            base,
            offset,
            bytes,
            space,
            access,
            stores: inst.args.len() > 1,
        })
    }

    fn end(&self) -> i64 {
        self.offset + i64::from(self.bytes)
    }

    fn is_constant(&self) -> bool {
        !self.stores
            && (self.space.is_constant()
                || self.access.flags.intersects(AccessFlags::INVARIANT | AccessFlags::NO_CLOBBER))
    }

    fn may_pass(&self, other: &Self) -> bool {
        let is_apart = match (self.base, self.space) == (other.base, other.space) {
            true => self.end() <= other.offset || other.end() <= self.offset,
            false => !self.space.may_alias(other.space) || self.access.objects() & other.access.objects() == 0,
        };
        is_apart || !self.stores && !other.stores
    }

    /// What members of one chain have in common. Dwords and smaller accesses do not mix.
    fn kind(&self) -> (Option<Value>, u16, u16, u32) {
        (self.base, self.space.0, self.access.flags.bits(), self.bytes.min(4))
    }
}

pub fn run(function: &mut Function, cx: &Context<'_>) {
    let mut list = Vec::new();
    for block in function.layout.clone() {
        let mut is_stale = true;
        for stores in [false, true] {
            if is_stale {
                let touches =
                    |&&value: &&Value| !matches!(function[value].op.effects(), Effects::Pure | Effects::Convergent);
                let accesses = function[block].insts.iter().filter(touches).zip(0..);
                list.clear();
                list.extend(accesses.map(|(&value, rank)| Member::of(function, value, rank)));
            }
            let chains = chains(function, cx, &list, stores);
            is_stale = !chains.is_empty();
            rewrite(function, block, chains);
        }
    }
}

/// `accesses` has the instructions of a block that touch memory.
fn chains(function: &Function, cx: &Context<'_>, accesses: &[Option<Member>], stores: bool) -> Vec<Vec<Member>> {
    let mut members: Vec<&Member> = accesses.iter().flatten().filter(|member| member.stores == stores).collect();
    members.sort_unstable_by_key(|member| (member.kind(), member.offset, member.rank));
    let members: Vec<Member> = members.into_iter().copied().collect();
    let can_meet = |chain: &[Member]| {
        let ranks = chain.iter().map(|member| member.rank);
        let meeting = if stores { ranks.max() } else { ranks.min() }.unwrap_or_default();
        chain.iter().all(|member| {
            let passed = &accesses[member.rank.min(meeting)..member.rank.max(meeting)];
            let is_clear = |other: &Option<Member>| {
                other.is_some_and(|other| other.value == member.value || member.may_pass(&other))
            };
            member.is_constant() || passed.len() <= WINDOW && passed.iter().all(is_clear)
        })
    };
    let mut chains = Vec::new();
    for mut run in members.chunk_by(|a, b| a.kind() == b.kind() && a.end() == b.offset) {
        while let [first, _, ..] = run {
            let fits = |chain: &&[Member]| is_one_access(function, cx, chain) && can_meet(chain);
            let reach = run.iter().take_while(|member| member.end() - first.offset <= 64).count();
            let chain = (2..=reach).rev().map(|length| &run[..length]).find(fits);
            chains.extend(chain.map(<[Member]>::to_vec));
            run = &run[chain.map_or(1, <[Member]>::len)..];
        }
    }
    chains
}

/// The access of a whole chain. Any member may tell how its start is aligned.
fn whole_access(chain: &[Member]) -> (Access, u32) {
    let first = chain[0];
    let aligned = |member: &Member| member.access.at_offset((member.offset - first.offset) as u64).align_log2;
    let object =
        if chain.iter().all(|member| member.access.object == first.access.object) { first.access.object } else { 0 };
    let access = Access { align_log2: chain.iter().map(aligned).max().unwrap_or_default(), object, ..first.access };
    (access, chain.iter().map(|member| member.bytes).sum())
}

fn is_one_access(function: &Function, cx: &Context<'_>, chain: &[Member]) -> bool {
    let ((access, bytes), first) = (whole_access(chain), chain[0]);
    // A load that turns out to be divergent is split again, into no more parts than it had.
    let is_scalar = !first.stores && first.space.is_constant() && is_scalar_memory(first.space, access);
    let is_shape = bytes.is_power_of_two()
        || bytes == 12 && (!is_scalar || access.align() >= 16 || cx.since(isa::Generation::Gfx12));
    is_shape && piece_size(function, cx, first.space, access, bytes, is_scalar) == bytes
}

fn rewrite(function: &mut Function, block: Block, chains: Vec<Vec<Member>>) {
    if chains.is_empty() {
        return;
    }
    let places: FxHashMap<Value, usize> = chains
        .iter()
        .zip(0..)
        .flat_map(|(chain, index)| chain.iter().map(move |member| (member.value, index)))
        .collect();
    let mut left: Vec<usize> = chains.iter().map(Vec::len).collect();
    for value in take(&mut function[block].insts) {
        let Some(&index) = places.get(&value) else {
            function[block].insts.push(value);
            continue;
        };
        let chain = &chains[index];
        left[index] -= 1;
        if left[index] == if chain[0].stores { 0 } else { chain.len() - 1 } {
            merge(function, block, chain);
        }
    }
}

/// Appends the whole access, and for a load, its members.
fn merge(function: &mut Function, block: Block, chain: &[Member]) {
    let ((access, bytes), first) = (whole_access(chain), chain[0]);
    let element = Type::int(8 * first.bytes.min(4));
    let (whole, line) = (element.vector(bytes / element.bytes()), function[first.value].line);
    let emit = |function: &mut Function, op, ty, args: &[Value]| function.append(block, Inst::new(op, ty, args, line));
    let old_address = function[first.value].args[0];
    let (pointer_type, flags) =
        (function.ty(old_address), function[old_address].flags & (Flags::NUW | Flags::INBOUNDS));
    let base = first.base.unwrap_or_else(|| function.make_constant(pointer_type, 0));
    let (base, offset) = (
        emit(function, Op::Bitcast, pointer_type, &[base]),
        function.make_constant(first.space.offset_type(), first.offset as u64),
    );
    let address = emit(function, Op::PtrAdd, pointer_type, &[base, offset]);
    function[address].flags = flags;
    let numbers: Args = (0..whole.lanes()).map(|lane| function.make_constant(Type::I32, lane.into())).collect();
    let loaded = (!first.stores).then(|| emit(function, Op::Load(access), whole, &[address]));
    let mut lanes = Args::new();
    for member in chain {
        let part = element.vector(member.bytes / element.bytes());
        let Inst { ty, args, .. } = function[member.value].clone();
        let (vector, start) = match loaded {
            Some(loaded) => (loaded, lanes.len()),
            None => (emit(function, Op::Bitcast, part, &args[1..]), 0),
        };
        let own = &numbers[start..][..part.lanes() as usize];
        lanes.extend(own.iter().map(|&number| emit(function, Op::ExtractElement, element, &[vector, number])));
        if loaded.is_some() {
            let joined = emit(function, Op::BuildVector, part, &lanes[start..]);
            function[member.value] = Inst::new(Op::Bitcast, ty, &[joined], line);
            function[block].insts.push(member.value);
        }
    }
    if first.stores {
        let joined = emit(function, Op::BuildVector, whole, &lanes);
        emit(function, Op::Store(access), Type::VOID, &[address, joined]);
    }
}
