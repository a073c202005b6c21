//! The memory model: the cache bits, waits and cache operations that an ordering needs at a scope.
//!
//! The sequences are the same on every generation. A release writes caches back and waits for earlier accesses; an
//! acquire waits for the access itself and invalidates caches. What differs is in one [`Model`] for each generation,
//! from the tables of "Memory Model" in LLVM's AMDGPUUsage. The waits are only requests: [`waits`](super::waits)
//! drops those for which nothing is outstanding.

use isa::object::Os;
use isa::{Feature, Flags, Generation, Opcode, Target};

use super::class::Class;
use super::dataflow::{Additions, insert};
use super::waits::{Counter, request};
use crate::ir::{AccessFlags, AddressSpace, Ordering, Scope};
use crate::mir::{Access, Function, Inst, Pseudo};

/// How far apart the threads of a scope can be. Within a wave, nothing needs doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// A work-group on one compute unit, and so behind one cache.
    Unit,
    /// A work-group that may be spread over several.
    Group,
    Agent,
    System,
}

/// The modifiers that steer an access through the caches.
#[derive(Clone, Copy)]
struct Policy {
    flags: Flags,
    scope: u8,
    hint: u8,
}

const NONE: Policy = Policy { flags: Flags::empty(), scope: 0, hint: 0 };
const GLC: Policy = flags(&[Flags::GLC]);
const GLC_SLC: Policy = flags(&[Flags::GLC, Flags::SLC]);
const GLC_DLC: Policy = flags(&[Flags::GLC, Flags::DLC]);
const SC0: Policy = GLC;
const SC1: Policy = flags(&[Flags::SCC]);
const SC0_SC1: Policy = flags(&[Flags::GLC, Flags::SCC]);
const SCOPE_SE: Policy = Policy { scope: 1, ..NONE };
const SCOPE_DEV: Policy = Policy { scope: 2, ..NONE };
const SCOPE_SYS: Policy = Policy { scope: 3, ..NONE };
const LAST_USE: Policy = Policy { hint: 3, ..NONE };

const fn flags(list: &[Flags]) -> Policy {
    match list {
        [] => NONE,
        [first, rest @ ..] => Policy { flags: first.union(flags(rest).flags), ..NONE },
    }
}

type CacheOps = &'static [(Opcode, Policy)];

/// One generation's rules. Arrays of four go by [`Reach`], and pairs are for a load and a store.
struct Model {
    atomic_load: [Policy; 4],
    atomic_store: [Policy; 4],
    atomic_update: [Policy; 4],
    volatile: [Policy; 2],
    nontemporal: [Policy; 2],
    write_back: [CacheOps; 4],
    invalidate: [CacheOps; 4],
}

const WBINVL1: CacheOps = &[(Opcode::BUFFER_WBINVL1, NONE)];
const WBINVL1_VOL: CacheOps = &[(Opcode::BUFFER_WBINVL1_VOL, NONE)];
const GL1_GL0_INV: CacheOps = &[(Opcode::BUFFER_GL1_INV, NONE), (Opcode::BUFFER_GL0_INV, NONE)];

/// Also gfx7 to gfx9 under the graphics runtimes, which do not mark memory as volatile.
const GFX6: Model = Model {
    atomic_load: [NONE, GLC, GLC, GLC],
    atomic_store: [NONE; 4],
    atomic_update: [NONE; 4],
    volatile: [GLC, NONE],
    nontemporal: [GLC_SLC; 2],
    write_back: [&[]; 4],
    invalidate: [&[], WBINVL1, WBINVL1, WBINVL1],
};

const GFX7: Model = Model { invalidate: [&[], WBINVL1_VOL, WBINVL1_VOL, WBINVL1_VOL], ..GFX6 };

const GFX90A: Model = Model {
    write_back: [&[], &[], &[], &[(Opcode::BUFFER_WBL2, NONE)]],
    invalidate: [&[], WBINVL1_VOL, WBINVL1_VOL, &[(Opcode::BUFFER_INVL2, NONE), WBINVL1_VOL[0]]],
    ..GFX6
};

const GFX90A_GRAPHICS: Model =
    Model { invalidate: [&[], WBINVL1, WBINVL1, &[(Opcode::BUFFER_INVL2, NONE), WBINVL1[0]]], ..GFX90A };

const GFX942: Model = Model {
    atomic_load: [SC0, SC0, SC1, SC0_SC1],
    atomic_store: [SC0, SC0, SC1, SC0_SC1],
    atomic_update: [NONE, NONE, NONE, SC1],
    volatile: [SC0_SC1; 2],
    nontemporal: [flags(&[Flags::SLC]); 2],
    write_back: [&[], &[], &[(Opcode::BUFFER_WBL2, SC1)], &[(Opcode::BUFFER_WBL2, SC0_SC1)]],
    invalidate: [&[], &[(Opcode::BUFFER_INV, SC0)], &[(Opcode::BUFFER_INV, SC1)], &[(Opcode::BUFFER_INV, SC0_SC1)]],
};

const GFX10: Model = Model {
    atomic_load: [NONE, GLC, GLC_DLC, GLC_DLC],
    volatile: [GLC_DLC, NONE],
    nontemporal: [flags(&[Flags::SLC]), GLC_SLC],
    invalidate: [&[], &[(Opcode::BUFFER_GL0_INV, NONE)], GL1_GL0_INV, GL1_GL0_INV],
    ..GFX6
};

const GFX11: Model = Model {
    atomic_load: [NONE, GLC, GLC, GLC],
    volatile: [GLC_DLC, flags(&[Flags::DLC])],
    nontemporal: [flags(&[Flags::SLC, Flags::DLC]), flags(&[Flags::GLC, Flags::SLC, Flags::DLC])],
    ..GFX10
};

const GFX12: Model = Model {
    atomic_load: [NONE, SCOPE_SE, SCOPE_DEV, SCOPE_SYS],
    atomic_store: [NONE, SCOPE_SE, SCOPE_DEV, SCOPE_SYS],
    atomic_update: [NONE, SCOPE_SE, SCOPE_DEV, SCOPE_SYS],
    volatile: [SCOPE_SYS; 2],
    nontemporal: [Policy { hint: 1, ..NONE }; 2],
    write_back: [&[], &[], &[], &[(Opcode::GLOBAL_WB, SCOPE_SYS)]],
    invalidate: [
        &[],
        &[(Opcode::GLOBAL_INV, SCOPE_SE)],
        &[(Opcode::GLOBAL_INV, SCOPE_DEV)],
        &[(Opcode::GLOBAL_INV, SCOPE_SYS)],
    ],
};

impl Model {
    fn of(target: &Target, os: Os) -> &'static Model {
        let is_graphics = matches!(os, Os::Pal | Os::Mesa);
        match target.generation() {
            Generation::Gfx12 => &GFX12,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx10 => &GFX10,
            _ if target.has(Feature::Gfx940Insts) => &GFX942,
            _ if target.has(Feature::Gfx90aInsts) && is_graphics => &GFX90A_GRAPHICS,
            _ if target.has(Feature::Gfx90aInsts) => &GFX90A,
            Generation::Gfx6 => &GFX6,
            _ if is_graphics => &GFX6,
            _ => &GFX7,
        }
    }
}

impl Policy {
    fn apply(self, inst: &mut Inst) {
        inst.mods.flags |= self.flags;
        inst.mods.scope = inst.mods.scope.max(self.scope);
        inst.mods.th = if self.hint == 0 { inst.mods.th } else { self.hint };
    }
}

bitflags::bitflags! {
    /// The memories that threads can share.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Memories: u8 {
        const GLOBAL = 1;
        const LOCAL = 2;
        const REGION = 4;
    }
}

/// An atomic operation or a fence, as far as other threads can tell.
struct Synchronisation {
    reach: Reach,
    accessed: Memories,
    ordered: Memories,
    /// Accesses to one memory are ordered against those to another.
    is_across: bool,
}

/// Which of a wave's accesses to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Accesses {
    Loads,
    Stores,
    All,
}

struct Expander<'a> {
    target: &'a Target,
    model: &'static Model,
    additions: Additions,
}

pub fn run(function: &mut Function, target: &Target) {
    let mut expander = Expander { target, model: Model::of(target, function.abi.os), additions: Vec::new() };
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let mut has_fences = false;
        for (at, inst) in insts.iter_mut().enumerate() {
            if let Some(id) = inst.access.expand() {
                has_fences |= inst.is(Pseudo::Fence);
                expander.expand(at, inst, &function.accesses[id]);
            }
        }
        insert(insts, &mut expander.additions);
        if has_fences {
            insts.retain(|inst| !inst.is(Pseudo::Fence));
        }
    }
}

impl Expander<'_> {
    fn expand(&mut self, at: usize, inst: &mut Inst, access: &Access) {
        let (ordering, is_fence) = (access.how.ordering, inst.is(Pseudo::Fence));
        let is_cached = Class::of(inst, self.target).intersects(Class::VMEM);
        if ordering == Ordering::NotAtomic {
            return if access.loads != access.stores {
                self.expand_plain(at, inst, access, is_cached)
            };
        }
        let Some(sync) = self.synchronisation(access, is_fence).filter(|_| ordering != Ordering::Unordered) else {
            return;
        };
        let (is_load, is_store) = (!is_fence && !access.stores, !is_fence && !access.loads);
        if is_cached && sync.accessed.contains(Memories::GLOBAL) {
            let Model { atomic_load, atomic_store, atomic_update, .. } = self.model;
            let policies = if is_load {
                atomic_load
            } else if is_store {
                atomic_store
            } else {
                atomic_update
            };
            policies[sync.reach as usize].apply(inst);
        }
        if ordering.releases() && !is_load {
            self.release(at, &sync);
        } else if ordering == Ordering::SeqCst || is_fence {
            self.wait(at, &sync, sync.ordered, Accesses::All, ordering);
        }
        if ordering.acquires() && !is_store {
            if !is_fence {
                let itself = if inst.defs().next().is_some() { Accesses::Loads } else { Accesses::Stores };
                self.wait(at + 1, &sync, sync.accessed, itself, ordering);
            }
            self.operate_caches(at + 1, &sync, &self.model.invalidate);
        }
    }

    fn expand_plain(&mut self, at: usize, inst: &mut Inst, access: &Access, is_cached: bool) {
        let (marks, side) = (access.how.flags, usize::from(access.stores));
        let (is_volatile, is_gfx12) =
            (marks.contains(AccessFlags::VOLATILE), self.target.generation() >= Generation::Gfx12);
        if is_cached {
            if is_gfx12 && marks.contains(AccessFlags::LAST_USE) && access.loads {
                LAST_USE.apply(inst);
            } else if marks.contains(AccessFlags::NONTEMPORAL) && (is_gfx12 || !is_volatile) {
                self.model.nontemporal[side].apply(inst);
            }
            if is_volatile {
                self.model.volatile[side].apply(inst);
            }
        }
        if access.stores && (inst.mods.scope == SCOPE_SYS.scope || is_gfx12 && is_volatile) {
            let counters = [Counter::Load, Counter::Sample, Counter::Bvh, Counter::Scalar, Counter::Store];
            self.additions.extend(counters.map(|counter| (at, request(counter))));
        }
        let is_ordered = matches!(access.space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::PRIVATE);
        if is_volatile && is_cached && is_ordered {
            // Volatile accesses become visible in program order.
            let global = Memories::GLOBAL;
            let sync = Synchronisation { reach: Reach::System, accessed: global, ordered: global, is_across: false };
            self.wait(at + 1, &sync, global, [Accesses::Loads, Accesses::Stores][side], Ordering::Unordered);
        }
    }

    /// `None` if no other wave can take part.
    fn synchronisation(&self, access: &Access, is_fence: bool) -> Option<Synchronisation> {
        let marks = access.how.flags;
        let (accessed, widest) = match access.space {
            _ if is_fence => (Memories::all(), Scope::System),
            AddressSpace::PRIVATE => return None,
            AddressSpace::LOCAL => (Memories::LOCAL, Scope::Workgroup),
            AddressSpace::REGION => (Memories::REGION, Scope::Agent),
            AddressSpace::FLAT => (Memories::GLOBAL | Memories::LOCAL, Scope::System),
            _ => (Memories::GLOBAL, Scope::System),
        };
        let is_spread = match self.target.generation() {
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => !self.target.has(Feature::CuMode),
            _ => self.target.has(Feature::TgSplit),
        };
        let reach = match access.how.scope.min(widest) {
            Scope::SingleThread | Scope::Wavefront => return None,
            Scope::Workgroup if is_spread => Reach::Group,
            Scope::Workgroup => Reach::Unit,
            Scope::Agent => Reach::Agent,
            Scope::System => Reach::System,
        };
        let mut named = Memories::empty();
        named.set(Memories::GLOBAL, marks.contains(AccessFlags::FENCE_GLOBAL));
        named.set(Memories::LOCAL, marks.contains(AccessFlags::FENCE_LOCAL));
        let is_across = !marks.contains(AccessFlags::ONE_ADDRESS_SPACE);
        let ordered = if !named.is_empty() {
            named
        } else if is_across {
            Memories::all()
        } else {
            accessed
        };
        Some(Synchronisation { reach, accessed, ordered, is_across })
    }

    fn release(&mut self, at: usize, sync: &Synchronisation) {
        self.operate_caches(at, sync, &self.model.write_back);
        if self.target.generation() < Generation::Gfx12 || sync.ordered.contains(Memories::GLOBAL) {
            self.wait(at, sync, sync.ordered, Accesses::All, Ordering::Release);
        }
    }

    fn operate_caches(&mut self, at: usize, sync: &Synchronisation, table: &[CacheOps; 4]) {
        for &(opcode, policy) in table[sync.reach as usize].iter().filter(|_| sync.ordered.contains(Memories::GLOBAL)) {
            let mut inst = Inst::new(opcode, &[]);
            policy.apply(&mut inst);
            self.additions.push((at, inst));
        }
    }

    fn wait(&mut self, at: usize, sync: &Synchronisation, memories: Memories, which: Accesses, ordering: Ordering) {
        let generation = self.target.generation();
        let vector = memories.contains(Memories::GLOBAL) && sync.reach > Reach::Unit;
        let counts_stores = generation >= Generation::Gfx10;
        let loads = vector && (which != Accesses::Stores || !counts_stores);
        let stores = vector && which != Accesses::Loads && counts_stores;
        // All waves see the accesses to a data share in one order, so a wait only orders them against other memory.
        let local = memories.contains(Memories::LOCAL) && !self.target.has(Feature::TgSplit);
        let nearest_region = if self.target.has(Feature::TgSplit) { Reach::Group } else { Reach::Agent };
        let region =
            memories.contains(Memories::REGION) && sync.reach >= nearest_region && generation < Generation::Gfx12;
        let shared = sync.is_across && (local || region);
        let mut add =
            |is_needed: bool, counter: Counter| self.additions.extend(is_needed.then(|| (at, request(counter))));
        if generation >= Generation::Gfx12 {
            // Images have no atomic loads, so an acquire need not wait for them.
            add(loads && ordering != Ordering::Acquire, Counter::Bvh);
            add(loads && ordering != Ordering::Acquire, Counter::Sample);
            add(loads, Counter::Load);
            add(stores, Counter::Store);
            add(shared, Counter::Shared);
        } else {
            add(loads, Counter::Load);
            add(shared, Counter::Shared);
            add(stores, Counter::Store);
        }
    }
}
