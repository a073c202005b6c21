//! Named properties of processors. To add one, add a line here and name it in `processors.rs`.

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Something that a processor has, lacks or suffers from, or a mode that `-mattr` chooses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            /// The feature that `-mattr` calls `name`.
            pub fn from_name(name: &str) -> Option<Feature> {
                match name {
                    $($name => Some(Feature::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

features! {
    // Modes.
    Wave32 = "wavefrontsize32",
    Wave64 = "wavefrontsize64",
    /// A work-group stays on one compute unit instead of a work-group processor.
    CuMode = "cumode",
    /// The waves of a work-group may run on different compute units.
    TgSplit = "tgsplit",
    /// 16-bit VALU operands are written as halves, `v0.l` and `v0.h`.
    RealTrue16 = "real-true16",
    EnableFlatScratch = "enable-flat-scratch",
    FlatForGlobal = "flat-for-global",
    UnalignedAccessMode = "unaligned-access-mode",
    PreciseMemory = "precise-memory",
    EnableDs128 = "enable-ds128",
    TrapHandler = "trap-handler",

    // Registers and the state that a wave starts in.
    XnackSupport = "xnack-support",
    SrameccSupport = "sramecc-support",
    /// Tuples of VGPRs and AGPRs start at an even register.
    AlignedVgprTuples = "vgpr-align2",
    ArchitectedFlatScratch = "architected-flat-scratch",
    ArchitectedSgprs = "architected-sgprs",
    PackedTid = "packed-tid",
    KernargPreload = "kernarg-preload",
    /// The register file is half as large again.
    ExtraVgprs = "allocate1_5xvgprs",
    /// A `-generic` processor, which needs code object version 6.
    GenericProcessor = "requires-cov6",

    // Encodings and operands.
    Inv2PiInline = "inv-2pi-inline-imm",
    Vop3Literal = "vop3-literal",
    /// DPP on 64-bit operations.
    Dpp64 = "dpp-64bit",
    DppSrc1Sgpr = "dpp-src1-sgpr",
    UnpackedD16 = "unpacked-d16-vmem",
    Gds = "gds",

    // Groups of instructions.
    Gfx90aInsts = "gfx90a-insts",
    Gfx940Insts = "gfx940-insts",
    Gfx950Insts = "gfx950-insts",
    Gfx10_3Insts = "gfx10-3-insts",
    RayTracingInsts = "gfx10_a-encoding",
    MaiInsts = "mai-insts",
    PackedFp32 = "packed-fp32-ops",
    SaluFloat = "salu-float",
    MadMacF32Insts = "mad-mac-f32-insts",
    MadMixInsts = "mad-mix-insts",
    FmaMixInsts = "fma-mix-insts",
    /// `v_fmac_f32` and `v_xnor_b32`.
    DlInsts = "dl-insts",
    Dot1Insts = "dot1-insts",
    Dot2Insts = "dot2-insts",
    Dot7Insts = "dot7-insts",
    Fp8Insts = "fp8-insts",
    Xf32Insts = "xf32-insts",
    ScalarStores = "scalar-stores",
    DsSrc2Insts = "ds-src2-insts",

    // Speed and size.
    FastFmaF32 = "fast-fmaf",
    HalfRate64Ops = "half-rate-64-ops",
    FullRate64Ops = "full-rate-64-ops",
    LdsBanks16 = "ldsbankcount16",
    BackOffBarrier = "back-off-barrier",
    FineGrainedRemoteAtomics = "agent-scope-fine-grained-remote-memory-atomics",
    AtomicFaddF32Denormals = "memory-atomic-fadd-f32-denormal-support",

    // Hardware bugs and hazards.
    SgprInitBug = "sgpr-init-bug",
    UserSgprInit16Bug = "user-sgpr-init16-bug",
    MfmaInlineLiteralBug = "mfma-inline-literal-bug",
    NegativeScratchOffsetBug = "negative-scratch-offset-bug",
    NegativeUnalignedScratchOffsetBug = "negative-unaligned-scratch-offset-bug",
    FlatSegmentOffsetBug = "flat-segment-offset-bug",
    LdsMisalignedBug = "lds-misaligned-bug",
    Offset3fBug = "offset-3f-bug",
    InstFwdPrefetchBug = "inst-fwd-prefetch-bug",
    MadIntraFwdBug = "mad-intra-fwd-bug",
    PrivEnabledTrap2NopBug = "priv-enabled-trap2-nop-bug",
    RequiredExportPriority = "required-export-priority",
    VcmpxPermlaneHazard = "vcmpx-permlane-hazard",
    VmemToScalarWriteHazard = "vmem-to-scalar-write-hazard",
    SmemToVectorWriteHazard = "smem-to-vector-write-hazard",
    VcmpxExecWarHazard = "vcmpx-exec-war-hazard",
    LdsBranchVmemWarHazard = "lds-branch-vmem-war-hazard",
    ValuTransUseHazard = "valu-trans-use-hazard",
}

/// A set of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Features([u64; 4]);

impl Features {
    pub const NONE: Features = Features([0; 4]);

    pub const fn has(&self, feature: Feature) -> bool {
        self.0[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    pub const fn set(&mut self, feature: Feature, on: bool) {
        let word = &mut self.0[feature as usize / 64];
        *word = *word & !(1 << (feature as usize % 64)) | (on as u64) << (feature as usize % 64);
    }

    pub const fn with(mut self, mut features: &[Feature]) -> Features {
        while let [first, rest @ ..] = features {
            self.set(*first, true);
            features = rest;
        }
        self
    }
}
