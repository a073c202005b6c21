//! The table of target intrinsics. Adding one that is a single instruction takes one row.
//!
//! A row has the variant, the name after `llvm.amdgcn.`, the signature, the divergence, the effects, and the
//! instructions that take the same operands in the same order. Names that start with `$` cannot be written in the
//! input: legalisation makes them.
//!
//! A signature is `results:operands`, a letter for each:
//!
//! | Letter | Type |
//! |---|---|
//! | `b` `s` `i` `l` | i1, i16, i32, i64 |
//! | `h` `f` `d` | half, float, double |
//! | `S` `H` `Y` `Q` | two i16, two halves, two bfloats, four i32 |
//! | `p` | any pointer |
//! | `F` | half, float or double, the same throughout the call |
//! | `T` | any type, the same throughout the call |
//! | `N` | any integer |
//! | `*` | any type |
//! | `#` | a constant integer |

use isa::Traits;

use super::{Divergence, Effects};

/// What is known of an intrinsic.
#[derive(Debug)]
pub struct IntrinsicInfo {
    /// The name after `llvm.amdgcn.`, without type suffixes.
    pub name: &'static str,
    /// See the module's documentation.
    pub signature: &'static str,
    /// Whether the result can differ between lanes.
    pub divergence: Divergence,
    /// What it does besides computing its result.
    pub effects: Effects,
    /// The instructions that take the same operands: one, or one for each of half, float and double.
    pub opcodes: &'static [isa::Opcode],
}

macro_rules! intrinsics {
    ($($variant:ident $name:literal $signature:literal $divergence:ident $effects:ident $($opcode:ident)*;)*) => {
        /// An operation that only AMD GPUs have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $(#[doc = concat!("`", $name, "`: `", $signature, "`.")] $variant,)*
        }

        static TABLE: &[IntrinsicInfo] = &[$(IntrinsicInfo {
            name: $name,
            signature: $signature,
            divergence: Divergence::$divergence,
            effects: Effects::$effects,
            opcodes: &[$(isa::Opcode::$opcode),*],
        },)*];

        impl Intrinsic {
            /// The intrinsic with exactly this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

impl Intrinsic {
    /// Its row of the table.
    pub fn info(self) -> &'static IntrinsicInfo {
        &TABLE[self as usize]
    }
}

/// The operands of the intrinsic for a matrix instruction, which is named after it, if it has `count` of them.
pub fn matrix_operands(opcode: isa::Opcode, count: usize) -> Option<&'static str> {
    let info = opcode.info();
    Some(match (info.is(Traits::MFMA), info.is(Traits::READS_DEST), count) {
        _ if !info.is(Traits::MFMA | Traits::WMMA) || info.is(Traits::SIZED_BY_FORMAT) => return None,
        (true, false, 6) => "**T###",
        (true, true, 6) => "**Ti##",
        (false, false, 3) => "**T",
        (false, false, 4) => "**T#",
        (false, false, 6) => "#*#*T#",
        (false, true, 4) => "**TN",
        (false, true, 7) => "#*#*TN#",
        _ => return None,
    })
}

intrinsics! {
    // Values that a wave starts with.
    WorkitemIdX "workitem.id.x" "i:" Always Pure;
    WorkitemIdY "workitem.id.y" "i:" Always Pure;
    WorkitemIdZ "workitem.id.z" "i:" Always Pure;
    WorkgroupIdX "workgroup.id.x" "i:" Never Pure;
    WorkgroupIdY "workgroup.id.y" "i:" Never Pure;
    WorkgroupIdZ "workgroup.id.z" "i:" Never Pure;
    KernargSegmentPtr "kernarg.segment.ptr" "p:" Never Pure;
    ImplicitArgPtr "implicitarg.ptr" "p:" Never Pure;
    ImplicitBufferPtr "implicit.buffer.ptr" "p:" Never Pure;
    DispatchPtr "dispatch.ptr" "p:" Never Pure;
    QueuePtr "queue.ptr" "p:" Never Pure;
    DispatchId "dispatch.id" "l:" Never Pure;
    // The upper half of the flat address of LDS and of private memory, from gfx9's registers.
    SharedBase "$shared.base" "i:" Never Pure;
    PrivateBase "$private.base" "i:" Never Pure;

    // Legalisation replaces these.
    WavefrontSize "wavefrontsize" "i:" Never Pure;
    GroupStaticSize "groupstaticsize" "i:" Never Pure;
    IsShared "is.shared" "b:p" Operands Pure;
    IsPrivate "is.private" "b:p" Operands Pure;
    AddrSpaceCastNonNull "addrspacecast.nonnull" "p:p" Operands Pure;
    MakeBufferRsrc "make.buffer.rsrc" "p:psNi" Operands Pure;
    FDivFast "fdiv.fast" "f:ff" Operands Pure;

    // Floating point. With several instructions, they are for 16, 32 and 64 bits.
    Rcp "rcp" "F:F" Operands Pure V_RCP_F16 V_RCP_F32 V_RCP_F64;
    Rsq "rsq" "F:F" Operands Pure V_RSQ_F16 V_RSQ_F32 V_RSQ_F64;
    Sqrt "sqrt" "F:F" Operands Pure V_SQRT_F16 V_SQRT_F32 V_SQRT_F64;
    Log "log" "F:F" Operands Pure V_LOG_F16 V_LOG_F32;
    Exp2 "exp2" "F:F" Operands Pure V_EXP_F16 V_EXP_F32;
    Sin "sin" "F:F" Operands Pure V_SIN_F16 V_SIN_F32;
    Cos "cos" "F:F" Operands Pure V_COS_F16 V_COS_F32;
    Fract "fract" "F:F" Operands Pure V_FRACT_F16 V_FRACT_F32 V_FRACT_F64;
    FrexpMant "frexp.mant" "F:F" Operands Pure V_FREXP_MANT_F16 V_FREXP_MANT_F32 V_FREXP_MANT_F64;
    FrexpExp "frexp.exp" "N:F" Operands Pure V_FREXP_EXP_I16_F16 V_FREXP_EXP_I32_F32 V_FREXP_EXP_I32_F64;
    FMed3 "fmed3" "F:FFF" Operands Pure V_MED3_F16 V_MED3_F32;
    DivFixup "div.fixup" "F:FFF" Operands Pure V_DIV_FIXUP_F16 V_DIV_FIXUP_F32 V_DIV_FIXUP_F64;
    // The constant says whether the numerator (true) or the denominator is scaled.
    DivScale "div.scale" "Fb:FF#" Operands Pure;
    DivFmas "div.fmas" "F:FFFb" Operands Pure;
    Class "class" "b:Fi" Operands Pure;
    TrigPreop "trig.preop" "d:di" Operands Pure V_TRIG_PREOP_F64;
    RcpIflag "$rcp.iflag" "f:f" Operands Pure V_RCP_IFLAG_F32;
    RcpLegacy "rcp.legacy" "f:f" Operands Pure V_RCP_LEGACY_F32;
    RsqLegacy "rsq.legacy" "f:f" Operands Pure V_RSQ_LEGACY_F32;
    FMulLegacy "fmul.legacy" "f:ff" Operands Pure V_MUL_LEGACY_F32;
    FmaLegacy "fma.legacy" "f:fff" Operands Pure V_FMA_LEGACY_F32;
    CubeId "cubeid" "f:fff" Operands Pure V_CUBEID_F32;
    CubeMa "cubema" "f:fff" Operands Pure V_CUBEMA_F32;
    CubeSc "cubesc" "f:fff" Operands Pure V_CUBESC_F32;
    CubeTc "cubetc" "f:fff" Operands Pure V_CUBETC_F32;
    CvtPkRtz "cvt.pkrtz" "H:ff" Operands Pure V_CVT_PKRTZ_F16_F32;
    CvtPkBf16 "$cvt.pk.bf16.f32" "Y:ff" Operands Pure V_CVT_PK_BF16_F32;
    Minimum3 "$minimum3" "f:fff" Operands Pure V_MINIMUM3_F32;
    Maximum3 "$maximum3" "f:fff" Operands Pure V_MAXIMUM3_F32;
    CvtPkNormI16 "cvt.pknorm.i16" "S:ff" Operands Pure V_CVT_PKNORM_I16_F32;
    CvtPkNormU16 "cvt.pknorm.u16" "S:ff" Operands Pure V_CVT_PKNORM_U16_F32;
    CvtPkI16 "cvt.pk.i16" "S:ii" Operands Pure V_CVT_PK_I16_I32;
    CvtPkU16 "cvt.pk.u16" "S:ii" Operands Pure V_CVT_PK_U16_U32;
    CvtPkU8F32 "cvt.pk.u8.f32" "i:fii" Operands Pure V_CVT_PK_U8_F32;
    CvtOffF32I4 "cvt.off.f32.i4" "f:i" Operands Pure V_CVT_OFF_F32_I4;
    // `Fma` with f32 denormals kept although the function flushes them, as division needs.
    FmaDenormal "$fma.denormal" "f:fff" Operands Pure;

    // 8-bit floats. The constant picks a byte, or a half for the pairs; a packed result keeps the rest of the operand
    // before it.
    CvtF32Fp8 "cvt.f32.fp8" "f:i#" Operands Pure V_CVT_F32_FP8;
    CvtF32Bf8 "cvt.f32.bf8" "f:i#" Operands Pure V_CVT_F32_BF8;
    CvtPkF32Fp8 "cvt.pk.f32.fp8" "*:i#" Operands Pure V_CVT_PK_F32_FP8;
    CvtPkF32Bf8 "cvt.pk.f32.bf8" "*:i#" Operands Pure V_CVT_PK_F32_BF8;
    CvtPkFp8F32 "cvt.pk.fp8.f32" "i:ffi#" Operands Pure V_CVT_PK_FP8_F32;
    CvtPkBf8F32 "cvt.pk.bf8.f32" "i:ffi#" Operands Pure V_CVT_PK_BF8_F32;
    CvtSrFp8F32 "cvt.sr.fp8.f32" "i:fii#" Operands Pure V_CVT_SR_FP8_F32;
    CvtSrBf8F32 "cvt.sr.bf8.f32" "i:fii#" Operands Pure V_CVT_SR_BF8_F32;

    // Integers.
    Prng "prng.b32" "i:i" Operands Pure V_PRNG_B32;
    BitReplicate "s.bitreplicate" "l:i" Never Convergent S_BITREPLICATE_B64_B32;
    MulU24 "mul.u24" "N:ii" Operands Pure V_MUL_U32_U24;
    MulI24 "mul.i24" "N:ii" Operands Pure V_MUL_I32_I24;
    MulHiU24 "mulhi.u24" "i:ii" Operands Pure V_MUL_HI_U32_U24;
    MulHiI24 "mulhi.i24" "i:ii" Operands Pure V_MUL_HI_I32_I24;
    MadU64U32 "$mad.u64.u32" "l:iil" Operands Pure;
    MadI64I32 "$mad.i64.i32" "l:iil" Operands Pure;
    // Value, offset, width.
    Ubfe "ubfe" "i:iii" Operands Pure V_BFE_U32;
    Sbfe "sbfe" "i:iii" Operands Pure V_BFE_I32;
    // Mask, bits where it is set, bits where it is clear.
    Bfi "$bfi" "i:iii" Operands Pure V_BFI_B32;
    // The first set bit from the top or bottom, or the first unlike the sign; -1 if there is none.
    Ffbh "$ffbh" "i:i" Operands Pure V_FFBH_U32;
    Ffbl "$ffbl" "i:i" Operands Pure V_FFBL_B32;
    Sffbh "sffbh" "i:i" Operands Pure V_FFBH_I32;
    AlignByte "alignbyte" "i:iii" Operands Pure V_ALIGNBYTE_B32;
    Perm "perm" "i:iii" Operands Pure V_PERM_B32;
    Lerp "lerp" "i:iii" Operands Pure V_LERP_U8;
    SadU8 "sad.u8" "i:iii" Operands Pure V_SAD_U8;
    SadHiU8 "sad.hi.u8" "i:iii" Operands Pure V_SAD_HI_U8;
    SadU16 "sad.u16" "i:iii" Operands Pure V_SAD_U16;
    MsadU8 "msad.u8" "i:iii" Operands Pure V_MSAD_U8;
    QsadPkU16U8 "qsad.pk.u16.u8" "l:lil" Operands Pure V_QSAD_PK_U16_U8;
    MqsadPkU16U8 "mqsad.pk.u16.u8" "l:lil" Operands Pure V_MQSAD_PK_U16_U8;
    MqsadU32U8 "mqsad.u32.u8" "Q:liQ" Operands Pure V_MQSAD_U32_U8;

    // Dot products. A last constant says whether the result saturates.
    Fdot2 "fdot2" "f:HHf#" Operands Pure V_DOT2_F32_F16;
    Fdot2F32Bf16 "fdot2.f32.bf16" "f:YYf#" Operands Pure V_DOT2_F32_BF16;
    Fdot2F16F16 "fdot2.f16.f16" "h:HHh" Operands Pure V_DOT2_F16_F16;
    Sdot2 "sdot2" "i:SSi#" Operands Pure V_DOT2_I32_I16;
    Udot2 "udot2" "i:SSi#" Operands Pure V_DOT2_U32_U16;
    Sdot4 "sdot4" "i:iii#" Operands Pure V_DOT4_I32_I8;
    Udot4 "udot4" "i:iii#" Operands Pure V_DOT4_U32_U8;
    Sdot8 "sdot8" "i:iii#" Operands Pure V_DOT8_I32_I4;
    Udot8 "udot8" "i:iii#" Operands Pure V_DOT8_U32_U4;
    Dot4Fp8Fp8 "dot4.f32.fp8.fp8" "f:iif" Operands Pure V_DOT4_F32_FP8_FP8;
    Dot4Fp8Bf8 "dot4.f32.fp8.bf8" "f:iif" Operands Pure V_DOT4_F32_FP8_BF8;
    Dot4Bf8Fp8 "dot4.f32.bf8.fp8" "f:iif" Operands Pure V_DOT4_F32_BF8_FP8;
    Dot4Bf8Bf8 "dot4.f32.bf8.bf8" "f:iif" Operands Pure V_DOT4_F32_BF8_BF8;
    // Each factor follows a constant that says whether it is signed.
    Sudot4 "sudot4" "i:#i#ii#" Operands Pure V_DOT4_I32_IU8;
    Sudot8 "sudot8" "i:#i#ii#" Operands Pure V_DOT8_I32_IU4;

    // Across lanes.
    MbcntLo "mbcnt.lo" "i:ii" Always Pure V_MBCNT_LO_U32_B32;
    MbcntHi "mbcnt.hi" "i:ii" Always Pure V_MBCNT_HI_U32_B32;
    ReadFirstLane "readfirstlane" "T:T" Never Convergent;
    ReadLane "readlane" "T:Ti" Never Convergent;
    WriteLane "writelane" "T:TiT" Always Convergent;
    Ballot "ballot" "N:b" Never Convergent;
    InverseBallot "inverse.ballot" "b:N" Always Convergent;
    DsPermute "ds.permute" "i:ii" Always Convergent;
    DsBpermute "ds.bpermute" "i:ii" Always Convergent;
    DsSwizzle "ds.swizzle" "i:i#" Always Convergent;
    // Old value, source, control, row mask, bank mask, bound control.
    UpdateDpp "update.dpp" "T:TT####" Always Convergent;
    MovDpp8 "mov.dpp8" "T:T#" Always Convergent;
    Permlane16 "permlane16" "T:TTii##" Always Convergent;
    PermlaneX16 "permlanex16" "T:TTii##" Always Convergent;
    Permlane64 "permlane64" "T:T" Always Convergent;
    Permlane16Var "permlane16.var" "i:iii##" Always Convergent V_PERMLANE16_VAR_B32;
    PermlaneX16Var "permlanex16.var" "i:iii##" Always Convergent V_PERMLANEX16_VAR_B32;
    // Two values, fetch from inactive lanes, bound control.
    Permlane16Swap "permlane16.swap" "ii:ii##" Always Convergent V_PERMLANE16_SWAP_B32;
    Permlane32Swap "permlane32.swap" "ii:ii##" Always Convergent V_PERMLANE32_SWAP_B32;

    // Memory.
    SBufferLoad "s.buffer.load" "*:Qi#" Operands Pure;
    // Source, destination in LDS, bytes for each lane, offset of both, cache policy.
    GlobalLoadLds "global.load.lds" ":pp###" Operands Writes;
    LoadToLds "load.to.lds" ":pp###" Operands Writes;
    // Loads that transpose a matrix across the lanes. They stay in order, since all lanes take part.
    DsReadTr4 "ds.read.tr4.b64" "*:p" Always Ordered DS_READ_B64_TR_B4;
    DsReadTr6 "ds.read.tr6.b96" "*:p" Always Ordered DS_READ_B96_TR_B6;
    DsReadTr8 "ds.read.tr8.b64" "*:p" Always Ordered DS_READ_B64_TR_B8;
    DsReadTr16 "ds.read.tr16.b64" "*:p" Always Ordered DS_READ_B64_TR_B16;
    GlobalLoadTr64 "global.load.tr.b64" "*:p" Always Ordered GLOBAL_LOAD_TR_B64;
    GlobalLoadTr128 "global.load.tr.b128" "*:p" Always Ordered GLOBAL_LOAD_TR_B128;
    // The stack pointer as an address. Growing it takes the bytes and the alignment, and gives the new object.
    StackGrow "$stack.grow" "p:i#" Never Writes;
    StackSave "$stack.save" "p:" Never Writes;
    StackRestore "$stack.restore" ":p" Operands Writes;
    // Target, enabled channels, four values, done, valid mask.
    Export "exp" ":##TTTT##" Operands Ordered;
    ExportCompressed "exp.compr" ":##TT##" Operands Ordered;

    // Control.
    Barrier "s.barrier" ":" Operands Writes;
    WaveBarrier "wave.barrier" ":" Operands Ordered;
    SchedBarrier "sched.barrier" ":#" Operands Ordered;
    Trap "$trap" ":" Operands Ordered;
    DebugTrap "$debugtrap" ":" Operands Ordered;
    EndProgram "endpgm" ":" Operands Ordered;
    GetPc "s.getpc" "l:" Never Convergent S_GETPC_B64;
    Waitcnt "s.waitcnt" ":#" Operands Ordered S_WAITCNT;
    Nop "s.nop" ":#" Operands Ordered S_NOP;
    Sleep "s.sleep" ":#" Operands Ordered S_SLEEP;
    SetPrio "s.setprio" ":#" Operands Ordered S_SETPRIO;
    SetHalt "s.sethalt" ":#" Operands Ordered S_SETHALT;
    IncPerfLevel "s.incperflevel" ":#" Operands Ordered S_INCPERFLEVEL;
    DecPerfLevel "s.decperflevel" ":#" Operands Ordered S_DECPERFLEVEL;
    GetReg "s.getreg" "i:#" Never Ordered S_GETREG_B32;
    SetReg "s.setreg" ":#i" Operands Ordered S_SETREG_B32;
    SleepVar "s.sleep.var" ":i" Operands Ordered S_SLEEP_VAR;
    CycleCounter "$cycle.counter" "l:" Never Ordered;
    SteadyCounter "$steady.counter" "l:" Never Ordered;
    SendMsgRtn "s.sendmsg.rtn" "N:#" Never Ordered;
    SendMsg "s.sendmsg" ":#i" Operands Ordered;
    SendMsgHalt "s.sendmsghalt" ":#i" Operands Ordered;
    WaitLoadcnt "s.wait.loadcnt" ":#" Operands Ordered S_WAIT_LOADCNT;
    WaitStorecnt "s.wait.storecnt" ":#" Operands Ordered S_WAIT_STORECNT;
    WaitDscnt "s.wait.dscnt" ":#" Operands Ordered S_WAIT_DSCNT;
    WaitKmcnt "s.wait.kmcnt" ":#" Operands Ordered S_WAIT_KMCNT;
    WaitExpcnt "s.wait.expcnt" ":#" Operands Ordered S_WAIT_EXPCNT;
    WaitSamplecnt "s.wait.samplecnt" ":#" Operands Ordered S_WAIT_SAMPLECNT;
    WaitBvhcnt "s.wait.bvhcnt" ":#" Operands Ordered S_WAIT_BVHCNT;
    BarrierSignal "s.barrier.signal" ":#" Operands Writes S_BARRIER_SIGNAL;
    BarrierWait "s.barrier.wait" ":#" Operands Writes S_BARRIER_WAIT;
    DcacheInv "s.dcache.inv" ":" Operands Writes S_DCACHE_INV;
    DcacheInvVol "s.dcache.inv.vol" ":" Operands Writes S_DCACHE_INV_VOL;
    DcacheWb "s.dcache.wb" ":" Operands Writes S_DCACHE_WB;
    DcacheWbVol "s.dcache.wb.vol" ":" Operands Writes S_DCACHE_WB_VOL;
    Wbinvl1 "buffer.wbinvl1" ":" Operands Writes BUFFER_WBINVL1;
    Wbinvl1Vol "buffer.wbinvl1.vol" ":" Operands Writes BUFFER_WBINVL1_VOL;
    Wbinvl1Sc "buffer.wbinvl1.sc" ":" Operands Writes BUFFER_WBINVL1_SC;
    MemTime "s.memtime" "l:" Never Ordered S_MEMTIME;
    MemRealTime "s.memrealtime" "l:" Never Ordered S_MEMREALTIME;
}
