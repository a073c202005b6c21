//! Where each pointer comes from, and what follows for memory accesses: their address space, the object that they
//! touch, and whether a store can have come before them.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::{
    AccessFlags, AddressSpace, Block, CallingConv, Effects, Function, Inst, Intrinsic, Module, Op, ParamFlags, Scope,
    SymbolKind, Type, Value, reverse_postorder,
};

/// An analysis needs a round for each level of loops. After this many it assumes the worst, to stay linear.
const MAX_ROUNDS: u32 = 32;

/// What is known of a pointer.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin<T> {
    /// Nothing yet, or it is undefined.
    Any,
    One(T),
    Several,
}

impl<T: PartialEq> Origin<T> {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Any, known) | (known, Self::Any) => known,
            (a, b) if a == b => a,
            _ => Self::Several,
        }
    }

    pub fn get(self) -> Option<T> {
        if let Self::One(known) = self { Some(known) } else { None }
    }
}

/// The operands that a pointer is one of, or is at an offset from.
pub fn bases(inst: &Inst) -> &[Value] {
    match inst.op {
        _ if inst.ty.space().is_none() || inst.ty.is_vector() => &[],
        Op::PtrAdd | Op::Bitcast | Op::Freeze | Op::AddrSpaceCast => &inst.args[..1],
        Op::Select => &inst.args[1..],
        Op::Phi => &inst.args,
        _ => &[],
    }
}

/// Passes a property from the pointers that have it by `source` to those derived from them.
pub fn trace<T: Copy + PartialEq>(
    function: &Function,
    order: &[Block],
    source: impl Fn(Value) -> Option<T>,
) -> Vec<Origin<T>> {
    let start = |(value, inst): (Value, &Inst)| match inst.ty.space().and_then(|_| source(value)) {
        Some(known) => Origin::One(known),
        None if inst.op == Op::Undef || !bases(inst).is_empty() => Origin::Any,
        None => Origin::Several,
    };
    let mut origins: Vec<Origin<T>> = function.values.iter().map(start).collect();
    let mut derived: Vec<Value> = Vec::new();
    for &block in order {
        derived.extend(function[block].insts.iter().filter(|value| matches!(origins[value.index()], Origin::Any)));
    }
    let has_phis = derived.iter().any(|&value| function[value].op == Op::Phi);
    for round in 0.. {
        if round == MAX_ROUNDS {
            derived.iter().for_each(|value| origins[value.index()] = Origin::Several);
            break;
        }
        let mut changed = false;
        for &value in &derived {
            let met = bases(&function[value]).iter().fold(Origin::Any, |met, base| met.meet(origins[base.index()]));
            changed |= std::mem::replace(&mut origins[value.index()], met) != met;
        }
        if !changed || !has_phis {
            break;
        }
    }
    origins
}

/// How many of an instruction's first operands are addresses that it accesses.
fn addresses(op: Op) -> usize {
    match op {
        Op::MemCopy(..) | Op::MemMove(..) => 2,
        Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::MemSet(_) => 1,
        Op::MaskedLoad(_) | Op::MaskedStore(_) => 1,
        _ => 0,
    }
}

/// Gives flat accesses the address space that their pointer was cast from. Such a pointer gets a twin in that space.
pub fn infer_address_spaces(function: &mut Function) {
    let flat = Type::ptr(AddressSpace::FLAT);
    let has_flat_address = |value: Value| {
        function[value].args[..addresses(function[value].op)].iter().any(|&arg| function.ty(arg) == flat)
    };
    if !function.layout.iter().any(|&block| function[block].insts.iter().copied().any(has_flat_address)) {
        return;
    }
    let order = reverse_postorder(function);
    let spaces = trace(function, &order, |value| match function[value].op {
        _ if function.ty(value) != flat => None,
        Op::AddrSpaceCast => function.ty(function[value].args[0]).space().filter(|space| matches!(space.0, 1 | 3..=5)),
        // The host has no addresses of LDS or private memory to pass.
        Op::Arg(index) if function.conv == CallingConv::Kernel && function.params[index as usize].size == 0 => {
            Some(AddressSpace::GLOBAL)
        }
        _ => None,
    });
    let mut twins = Twins { function, of: SecondaryMap::new(), insts: Vec::new() };
    let mut phis = Vec::new();
    for &block in &order {
        let insts = std::mem::take(&mut twins.function[block].insts);
        for arg in if block == order[0] { twins.function.args.clone() } else { Vec::new() } {
            spaces[arg.index()].get().inspect(|&space| twins.make(arg, space));
        }
        for value in insts {
            twins.redirect(value);
            twins.insts.push(value);
            if let Some(space) = spaces[value.index()].get() {
                twins.make(value, space);
                phis.extend(twins.of[value].filter(|_| twins.function[value].op == Op::Phi));
            }
        }
        twins.function[block].insts = std::mem::take(&mut twins.insts);
    }
    phis.into_iter().for_each(|phi| twins.replace_bases(phi));
}

struct Twins<'a> {
    function: &'a mut Function,
    of: SecondaryMap<Value, Option<Value>>,
    insts: Vec<Value>,
}

impl Twins<'_> {
    fn push(&mut self, inst: Inst) -> Value {
        let value = self.function.values.push(inst);
        self.insts.push(value);
        value
    }

    fn make(&mut self, value: Value, space: AddressSpace) {
        let mut inst = Inst { ty: Type::ptr(space), ..self.function[value].clone() };
        self.of[value] = Some(match inst.op {
            Op::AddrSpaceCast if self.function.ty(inst.args[0]) == inst.ty => inst.args[0],
            Op::Arg(_) => self.push(Inst::new(Op::AddrSpaceCast, inst.ty, &[value], inst.line)),
            Op::Phi => self.push(inst),
            op => {
                if op == Op::PtrAdd && space.bits() == 32 {
                    inst.args[1] = self.push(Inst::new(Op::Trunc, Type::I32, &inst.args[1..], inst.line));
                }
                let twin = self.push(inst);
                self.replace_bases(twin);
                twin
            }
        });
    }

    fn replace_bases(&mut self, twin: Value) {
        let (ty, first) = (self.function.ty(twin), usize::from(self.function[twin].op == Op::Select));
        for index in first..first + bases(&self.function[twin]).len() {
            self.function[twin].args[index] =
                self.of[self.function[twin].args[index]].unwrap_or_else(|| self.function.make_undef(ty));
        }
    }

    fn redirect(&mut self, value: Value) {
        let inst = &self.function[value];
        let reads_only = matches!(inst.op, Op::Load(_));
        for index in 0..addresses(inst.op) {
            let twin = self.of[self.function[value].args[index]];
            let is_constant = |twin: Value| self.function.ty(twin).space().is_some_and(AddressSpace::is_constant);
            if let Some(twin) = twin.filter(|&twin| reads_only || index == 1 || !is_constant(twin)) {
                self.function[value].args[index] = twin;
            }
        }
    }
}

/// The object of every pointer whose memory the caller or host can also name.
const SHARED_OBJECT: u8 = 1;

/// Records in each access the object that it touches, and marks the loads whose memory cannot have changed.
pub fn annotate_accesses(function: &mut Function, module: &Module) {
    let order = reverse_postorder(function);
    let roots = trace(function, &order, |value| {
        matches!(function[value].op, Op::Arg(_) | Op::Alloca { .. } | Op::Global(_)).then_some(value)
    });
    let mut distinct: Vec<Value> = Vec::new();
    let mut effects = Vec::new();
    for &block in &order {
        let touches = |&&value: &&Value| {
            matches!(function[value].op.effects(), Effects::Reads | Effects::Writes | Effects::Ordered)
        };
        effects.extend(function[block].insts.iter().filter(touches).map(|&value| (block, value)));
    }
    for &(_, value) in &effects {
        let address = function[value].args[..addresses(function[value].op).min(1)].first();
        let Some(root) = address.and_then(|arg| roots[arg.index()].get()) else { continue };
        let (object, is_constant) =
            (object_of(function, module, root, &mut distinct), is_constant(function, module, root));
        if let Some(access) = function[value].op.access_mut() {
            access.object = object;
            access.flags |= if is_constant { AccessFlags::INVARIANT } else { AccessFlags::empty() };
        }
    }
    if function.conv.is_entry() {
        mark_unclobbered(function, &order, &effects);
    }
}

fn is_constant(function: &Function, module: &Module, root: Value) -> bool {
    match function[root].op {
        Op::Arg(index) if function.conv == CallingConv::Kernel => {
            function.params[index as usize].flags.contains(ParamFlags::NOALIAS | ParamFlags::READONLY)
                && function.ty(root).space().is_some_and(|space| space.bits() == 64)
        }
        Op::Global(symbol) => {
            matches!(&module.symbols[symbol].kind, SymbolKind::Variable(variable) if variable.constant)
        }
        _ => false,
    }
}

fn object_of(function: &Function, module: &Module, root: Value, distinct: &mut Vec<Value>) -> u8 {
    let may_be_local = function.ty(root).space().is_some_and(|space| space.may_alias(AddressSpace::LOCAL));
    match function[root].op {
        Op::Arg(index) if function.params[index as usize].flags.contains(ParamFlags::NOALIAS) => {}
        Op::Arg(_) if may_be_local && function.conv != CallingConv::Kernel => return 0,
        Op::Global(symbol) => match &module.symbols[symbol].kind {
            SymbolKind::Variable(variable)
                if may_be_local && (variable.address.is_some() || variable.space != AddressSpace::LOCAL) =>
            {
                return 0;
            }
            SymbolKind::Variable(variable) if may_be_local && variable.size > 0 => {}
            _ => return SHARED_OBJECT,
        },
        Op::Arg(_) => return SHARED_OBJECT,
        _ => {}
    }
    // The numbers must fit a mask of 64 bits; further objects are unknown.
    if !distinct.contains(&root) && distinct.len() < 62 {
        distinct.push(root);
    }
    distinct.iter().position(|&other| other == root).map_or(0, |index| SHARED_OBJECT + 1 + index as u8)
}

/// The objects in global memory that an instruction may change, as a mask.
fn written_objects(function: &Function, inst: &Inst) -> u64 {
    match inst.op {
        // Within a work-group, a store that is to be seen comes before the barrier in the code too.
        Op::Fence(access) if access.ordering.acquires() && access.scope > Scope::Workgroup => !0,
        Op::Fence(_) | Op::Intrinsic(Intrinsic::Barrier) => 0,
        Op::Load(access) if !access.ordering.acquires() => 0,
        op if op.effects() != Effects::Writes => 0,
        op if addresses(op) > 0
            && function.ty(inst.args[0]).space().is_some_and(|space| !space.may_alias(AddressSpace::GLOBAL)) =>
        {
            0
        }
        Op::Load(_) => !0,
        op => op.access().map_or(!0, |access| access.objects()),
    }
}

/// `effects` has the instructions that touch memory, block by block.
fn mark_unclobbered(function: &mut Function, order: &[Block], effects: &[(Block, Value)]) {
    let mut written = SecondaryMap::<Block, u64>::with_capacity(function.blocks.len());
    effects.iter().for_each(|&(block, value)| written[block] |= written_objects(function, &function[value]));
    let before = |function: &Function, written: &SecondaryMap<Block, u64>, block: Block| {
        function[block].preds.iter().fold(0, |all, &pred| all | written[pred])
    };
    let mut round = |_| {
        order.iter().fold(false, |changed, &block| {
            let after = written[block] | before(function, &written, block);
            changed | (std::mem::replace(&mut written[block], after) != after)
        })
    };
    if (0..MAX_ROUNDS).all(&mut round) {
        return;
    }
    for in_block in effects.chunk_by(|a, b| a.0 == b.0) {
        let mut so_far = before(function, &written, in_block[0].0);
        for &(_, value) in in_block {
            so_far |= written_objects(function, &function[value]);
            let is_global =
                function[value].args.first().is_some_and(|&arg| function.ty(arg) == Type::ptr(AddressSpace::GLOBAL));
            if let Op::Load(access) = &mut function[value].op
                && is_global
                && so_far & access.objects() == 0
            {
                access.flags |= AccessFlags::NO_CLOBBER;
            }
        }
    }
}
