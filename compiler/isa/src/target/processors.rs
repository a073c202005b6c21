//! Every processor, as a family of encodings and a set of features.

use super::Family::{self, *};
use super::feature::Feature::{self, *};
use super::feature::Features;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Processor {
    /// The name, then older names, separated by spaces.
    pub names: &'static str,
    /// `EF_AMDGPU_MACH` in an ELF header.
    pub machine: u8,
    pub family: Family,
    pub features: Features,
}

const fn row(names: &'static str, machine: u8, family: Family, features: Features) -> Processor {
    Processor { names, machine, family, features }
}

const DOT: &[Feature] = &[Dot1Insts, Dot2Insts, Dot7Insts];
const DEEP_LEARNING: &[Feature] = &[FmaMixInsts, DlInsts, Dot1Insts, Dot2Insts, Dot7Insts, SrameccSupport];
const GFX1100_BUGS: &[Feature] = &[ValuTransUseHazard, MadIntraFwdBug, PrivEnabledTrap2NopBug];

const GFX6: Features = Features::NONE.with(&[MadMacF32Insts, DsSrc2Insts, Gds]);
const GFX8: Features = GFX6.with(&[Inv2PiInline, ScalarStores]);
const GFX9: Features =
    Features::NONE.with(&[Inv2PiInline, ScalarStores, FastFmaF32, XnackSupport, NegativeScratchOffsetBug]);
const GFX900: Features = GFX9.with(&[MadMacF32Insts, DsSrc2Insts, Gds]);
const GFX90A: Features = GFX9
    .with(DEEP_LEARNING)
    .with(&[Gfx90aInsts, AlignedVgprTuples, MaiInsts, PackedFp32, Dpp64, FullRate64Ops])
    .with(&[PackedTid, KernargPreload, BackOffBarrier]);
const GFX940: Features =
    GFX90A.with(&[Gfx940Insts, ArchitectedFlatScratch, FineGrainedRemoteAtomics, AtomicFaddF32Denormals]);
const RDNA: Features = Features::NONE.with(&[Inv2PiInline, Vop3Literal, FastFmaF32, FmaMixInsts, DlInsts]);
const GFX10: Features = RDNA.with(&[Gds, BackOffBarrier]);
const GFX1010: Features = GFX10
    .with(&[ScalarStores, MadMacF32Insts, DsSrc2Insts, XnackSupport])
    .with(&[LdsMisalignedBug, InstFwdPrefetchBug, Offset3fBug, FlatSegmentOffsetBug, NegativeUnalignedScratchOffsetBug])
    .with(&[VcmpxPermlaneHazard, VmemToScalarWriteHazard, SmemToVectorWriteHazard])
    .with(&[VcmpxExecWarHazard, LdsBranchVmemWarHazard]);
const GFX1030: Features = GFX10.with(DOT).with(&[Gfx10_3Insts, RayTracingInsts]);
const RDNA3: Features = RDNA
    .with(&[Gfx10_3Insts, RayTracingInsts, Dot7Insts, ArchitectedFlatScratch, PackedTid])
    .with(&[VcmpxPermlaneHazard, AtomicFaddF32Denormals]);
const GFX11: Features = RDNA3.with(&[Gds]);
const GFX1100: Features = GFX11.with(GFX1100_BUGS).with(&[RealTrue16]);
const GFX1150: Features = GFX11.with(&[SaluFloat, DppSrc1Sgpr, RequiredExportPriority]);
const GFX11_GENERIC: Features =
    GFX11.with(GFX1100_BUGS).with(&[GenericProcessor, UserSgprInit16Bug, RequiredExportPriority]);
const GFX12: Features =
    RDNA3.with(&[SaluFloat, DppSrc1Sgpr, ArchitectedSgprs, ExtraVgprs, Fp8Insts, FineGrainedRemoteAtomics]);

pub(super) static PROCESSORS: &[Processor] = &[
    row("gfx600 tahiti", 0x20, Gfx6, GFX6.with(&[FastFmaF32, HalfRate64Ops])),
    row("gfx601 pitcairn verde", 0x21, Gfx6, GFX6),
    row("gfx602 hainan oland", 0x3a, Gfx6, GFX6),
    row("gfx700 kaveri", 0x22, Gfx7, GFX6),
    row("gfx701 hawaii", 0x23, Gfx7, GFX6.with(&[FastFmaF32, HalfRate64Ops])),
    row("gfx702", 0x24, Gfx7, GFX6.with(&[FastFmaF32, LdsBanks16])),
    row("gfx703 kabini mullins", 0x25, Gfx7, GFX6.with(&[LdsBanks16])),
    row("gfx704 bonaire", 0x26, Gfx7, GFX6),
    row("gfx705", 0x3b, Gfx7, GFX6.with(&[LdsBanks16])),
    row("gfx801 carrizo", 0x28, Gfx8, GFX8.with(&[UnpackedD16, FastFmaF32, HalfRate64Ops, XnackSupport])),
    row("gfx802 iceland tonga", 0x29, Gfx8, GFX8.with(&[UnpackedD16, SgprInitBug])),
    row("gfx803 fiji polaris10 polaris11", 0x2a, Gfx8, GFX8.with(&[UnpackedD16])),
    row("gfx805 tongapro", 0x3c, Gfx8, GFX8.with(&[UnpackedD16, SgprInitBug])),
    row("gfx810 stoney", 0x2b, Gfx8, GFX8.with(&[LdsBanks16, XnackSupport])),
    row("gfx900", 0x2c, Gfx9, GFX900.with(&[MadMixInsts])),
    row("gfx902", 0x2d, Gfx9, GFX900.with(&[MadMixInsts])),
    row("gfx909", 0x31, Gfx9, GFX900.with(&[MadMixInsts])),
    row("gfx90c", 0x32, Gfx9, GFX900.with(&[MadMixInsts])),
    row("gfx904", 0x2e, Gfx9, GFX900.with(&[FmaMixInsts])),
    row("gfx906", 0x2f, Gfx9, GFX900.with(DEEP_LEARNING).with(&[HalfRate64Ops])),
    row("gfx908", 0x30, Gfx9, GFX900.with(DEEP_LEARNING).with(&[HalfRate64Ops, MaiInsts, MfmaInlineLiteralBug])),
    row("gfx9-generic", 0x51, Gfx9, GFX900.with(&[GenericProcessor])),
    row("gfx90a", 0x3f, Gfx90a, GFX90A.with(&[MadMacF32Insts])),
    row("gfx942", 0x4c, Gfx940, GFX940.with(&[Fp8Insts, Xf32Insts])),
    row("gfx950", 0x4f, Gfx940, GFX940.with(&[Fp8Insts, Gfx950Insts])),
    row("gfx9-4-generic", 0x5f, Gfx940, GFX940.with(&[GenericProcessor])),
    row("gfx1010", 0x33, Gfx10, GFX1010),
    row("gfx1011", 0x34, Gfx10, GFX1010.with(DOT)),
    row("gfx1012", 0x35, Gfx10, GFX1010.with(DOT)),
    row("gfx1013", 0x42, Gfx10, GFX1010.with(&[RayTracingInsts])),
    row("gfx10-1-generic", 0x52, Gfx10, GFX1010.with(&[GenericProcessor])),
    row("gfx1030", 0x36, Gfx10, GFX1030),
    row("gfx1031", 0x37, Gfx10, GFX1030),
    row("gfx1032", 0x38, Gfx10, GFX1030),
    row("gfx1033", 0x39, Gfx10, GFX1030),
    row("gfx1034", 0x3e, Gfx10, GFX1030),
    row("gfx1035", 0x3d, Gfx10, GFX1030),
    row("gfx1036", 0x45, Gfx10, GFX1030),
    row("gfx10-3-generic", 0x53, Gfx10, GFX1030.with(&[GenericProcessor])),
    row("gfx1100", 0x41, Gfx11, GFX1100.with(&[ExtraVgprs, UserSgprInit16Bug])),
    row("gfx1101", 0x46, Gfx11, GFX1100.with(&[ExtraVgprs])),
    row("gfx1102", 0x47, Gfx11, GFX1100.with(&[UserSgprInit16Bug])),
    row("gfx1103", 0x44, Gfx11, GFX1100),
    row("gfx1150", 0x43, Gfx11, GFX1150),
    row("gfx1151", 0x4a, Gfx11, GFX1150.with(&[ExtraVgprs])),
    row("gfx1152", 0x55, Gfx11, GFX1150),
    row("gfx1153", 0x58, Gfx11, GFX1150),
    row("gfx11-generic", 0x54, Gfx11, GFX11_GENERIC),
    row("gfx1200", 0x48, Gfx12, GFX12),
    row("gfx1201", 0x4e, Gfx12, GFX12),
    row("gfx12-generic", 0x59, Gfx12, GFX12.with(&[GenericProcessor])),
];
