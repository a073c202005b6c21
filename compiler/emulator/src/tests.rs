//! Short programs that break one rule each, and the same programs mended.

use isa::object::{Descriptor, Field};
use isa::{Feature, Target};

use crate::{Argument, CodeObject, Kernel, Launch, Parameter, Result};

/// Leaves the buffer's address in `s[2:3]` and the byte offset of each lane's dword in `v1`.
const PROLOGUE: &str = "s_load_dwordx2 s[2:3], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)";

fn object(target: Target, image: Vec<u8>) -> CodeObject {
    let mut descriptor = Descriptor::new(&target);
    let fields = [
        (Field::KernargPtr, 1),
        (Field::UserSgprCount, 2),
        (Field::KernargSize, 8),
        (Field::GroupSegmentSize, 512),
        (Field::PrivateSegmentSize, 16),
        (Field::EnablePrivateSegment, 1),
        (Field::NextFreeVgpr, 64),
        (Field::AccumOffset, 48),
        (Field::NextFreeSgpr, 16u32),
    ];
    fields.into_iter().for_each(|(field, value)| descriptor.set(field, value));
    let parameters = vec![Parameter { kind: "global_buffer".to_owned(), size: 8, offset: 0, pointee_align: 1 }];
    let name = "test".to_owned();
    let kernel = Kernel { name, parameters, largest_group: 128, required_group: None, target, descriptor, entry: 0 };
    CodeObject { kernels: vec![kernel], image, writable: 0..0, pointers: Vec::new(), functions: Vec::new() }
}

/// Runs instructions that are separated by semicolons on 128 work-items, and gives the buffer's dwords.
fn run(processor: &str, code: &str) -> Result<Vec<u32>> {
    let (processor, features) = processor.split_once(' ').unwrap_or((processor, ""));
    let target = Target::new(processor, features).unwrap().with(Feature::RealTrue16, processor == "gfx1100");
    let mut text = format!("{PROLOGUE}; {code}; s_endpgm");
    if processor == "gfx1200" {
        text = text.replacen("s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0", 1);
    }
    let mut image = Vec::new();
    for line in text.split(';').map(str::trim).filter(|line| !line.is_empty()) {
        let inst = isa::parse(line, &target).unwrap_or_else(|error| panic!("{line}: {error:?}"));
        isa::encode(&inst, &target, &mut image).unwrap_or_else(|error| panic!("{line}: {error:?}"));
    }
    let mut launch = Launch::new([1; 3], [128, 1, 1], vec![Argument::Buffer(vec![0; 512])]);
    object(target, image).run(&mut launch)?;
    let Argument::Buffer(bytes) = &launch.arguments[0] else { unreachable!() };
    Ok(bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect())
}

/// Each line is `processor => message => code`, where `{wrong|right}` in the code has the two versions.
fn assert_caught(cases: &str) {
    for case in cases.trim().lines() {
        let [processor, message, code] = case.trim().splitn(3, " => ").collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let [before, wrong, right, after] = code.split(['{', '|', '}']).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let error = run(processor, &format!("{before}{wrong}{after}")).expect_err(case).to_string();
        assert!(error.contains(message), "{case}\n{error}");
        run(processor, &format!("{before}{right}{after}")).unwrap_or_else(|error| panic!("{case}\n{error}"));
    }
}

#[test]
fn missing_waits() {
    assert_caught(
        "
gfx900 => v2 is read before its load was waited for: vmcnt(0) => global_load_dword v2, v1, s[2:3]; {|s_waitcnt vmcnt(0)}; v_mov_b32 v3, v2
gfx900 => vmcnt(1) => global_load_dword v2, v1, s[2:3]; global_store_dword v1, v0, s[2:3]; s_waitcnt vmcnt({2|1}); v_mov_b32 v3, v2
gfx1100 => vmcnt(0) => global_load_b32 v2, v1, s[2:3]; global_store_b32 v1, v0, s[2:3]; s_waitcnt vmcnt({1|0}); v_mov_b32 v3, v2
gfx942 => v2 is written before => global_load_dword v2, v1, s[2:3]; {|s_waitcnt vmcnt(0)}; v_mov_b32 v2, 0
gfx900 => v2 is written before => global_load_dword v2, v1, s[2:3]; {ds_read_b32 v2, v1|global_load_dword v2, v1, s[2:3]}
gfx1200 => loadcnt(0) => global_load_b32 v2, v1, s[2:3]; {|s_wait_loadcnt 0}; global_load_b32 v2, v1, s[2:3]
gfx900 => lgkmcnt(0) => s_load_dword s4, s[2:3], 0; s_load_dword s5, s[2:3], 4; s_waitcnt lgkmcnt({1|0}); s_mov_b32 s6, s4
gfx900 => lgkmcnt(0) => ds_read_b32 v2, v1; s_load_dword s4, s[2:3], 0; s_waitcnt lgkmcnt({1|0}); v_mov_b32 v3, v2
gfx1200 => kmcnt(0) => s_load_b32 s4, s[2:3], 0; {s_wait_dscnt|s_wait_kmcnt} 0; s_mov_b32 s6, s4
gfx1200 => dscnt(1) => ds_load_b32 v2, v1; ds_load_b32 v3, v1; s_wait_loadcnt_dscnt {2|1}; v_mov_b32 v4, v2
gfx900 => lgkmcnt(0) => v_mov_b32 v2, s2; v_mov_b32 v3, s3; flat_load_dword v4, v[2:3]; s_waitcnt vmcnt(0) {|lgkmcnt(0)}; v_mov_b32 v5, v4
gfx1100 => v2 is read => global_load_d16_hi_b16 v2, v1, s[2:3]; v_not_b16 v3.l, {v2.h|v2.l}
gfx942 => did not wait for its store => ds_write_b32 v1, v0; {|s_waitcnt lgkmcnt(0)}; s_barrier; v_xor_b32 v1, 256, v1; ds_read_b32 v2, v1
",
    );
}

#[test]
fn missing_wait_states() {
    assert_caught(
        "
gfx900 => needs 5 => v_mov_b32 v2, s2; v_readfirstlane_b32 s2, v2; s_nop {3|4}; global_load_dword v2, v1, s[2:3]
gfx900 => needs 4 => v_readfirstlane_b32 s4, v0; s_nop {2|3}; v_readlane_b32 s5, v0, s4
gfx900 => needs 4 => v_cmp_eq_u32 vcc, 0, v0; s_nop {2|3}; v_div_fmas_f32 v2, v0, v0, v0
gfx900 => needs 2 => v_mov_b32 v2, 0; s_nop {0|1}; v_mov_b32 v3, v2 row_shr:1
gfx900 => needs 5 => v_cmpx_ne_u32 vcc, 0, v0; s_nop {3|4}; v_mov_b32 v3, v0 row_shr:1
gfx900 => needs 1 => s_mov_b32 m0, 1; {|s_nop 0}; s_movrels_b32 s4, s2
gfx900 => needs 2 => s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; s_nop {0|1}; s_getreg_b32 s4, hwreg(HW_REG_MODE)
gfx900 => needs 1 => v_mov_b32 v2, 0; global_store_dwordx4 v2, v[4:7], s[2:3]; {|s_nop 0}; v_mov_b32 v5, 0
gfx942 => needs 2 => v_mov_b32 v2, 0; global_store_dwordx4 v2, v[4:7], s[2:3]; s_nop {0|1}; v_mov_b32 v5, 0
gfx942 => needs 2 => v_cmp_eq_u32 vcc, 0, v0; s_nop {0|1}; v_cndmask_b32 v2, v0, v0, vcc
gfx942 => needs 1 => v_rcp_f32 v2, v0; {|s_nop 0}; v_mov_b32 v3, v2
gfx942 => needs 1 => v_mov_b32 v2, 0; {|s_nop 0}; v_readfirstlane_b32 s4, v2
gfx942 => needs 1 => v_mov_b32_sdwa v2, v0 dst_sel:WORD_1; {|s_nop 0}; v_mov_b32 v3, v2
gfx942 => needs 3 => v_dot4_i32_i8 v2, v0, v0, v0; s_nop {1|2}; v_mov_b32 v3, v2
gfx942 => needs 2 => v_mov_b32 v2, 0; s_nop {0|1}; v_mfma_f32_16x16x4_f32 a[0:3], v2, v0, 0
gfx942 => needs 10 => v_mfma_f32_16x16x4_f32 a[0:3], v0, v0, 0; s_nop 7; s_nop {0|1}; v_accvgpr_read_b32 v2, a1
gfx942 => needs 7 => v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], 0; s_nop {5|6}; v_mov_b32 v5, 0
gfx942 => needs 3 => v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], v[8:11]; s_nop {1|2}; v_mov_b32 v9, 0
gfx900 => XNACK => s_load_dword s4, s[2:3], 0; {|s_nop 0}; s_load_dword s2, s[0:1], 0
gfx900 +xnack => XNACK => global_load_dword v2, v1, s[2:3]; {|s_nop 0}; global_load_dword v1, v1, s[2:3]
",
    );
}

#[test]
fn missing_dependency_waits() {
    assert_caught(
        "
gfx1100 => va_vdst(0) => v_rcp_f32 v2, v0; {|s_waitcnt_depctr 0xfff}; v_mov_b32 v3, v2
gfx1100 => vector write of exec => v_cmpx_ne_u32 0, v0; {v_nop|v_mov_b32 v2, v2}; v_permlane16_b32 v3, v0, 0, 0
gfx1100 => v_nop => v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[16:23], 0; {|v_nop}; v_wmma_f32_16x16x16_f16 v[24:31], v[8:15], v[16:23], 0
gfx1200 => sa_sdst(0) => v_mov_b32 v2, s5; s_mov_b32 s4, 1; {|s_wait_alu 0xfffe}; s_mov_b32 s6, s4
gfx1200 => va_sdst(0) => v_mov_b32 v2, s5; v_cmp_eq_u32 s4, 0, v0; s_wait_alu {0xfffd|0xf1ff}; v_mov_b32 v2, s4
gfx1200 => va_vcc(0) => v_mov_b32 v2, vcc_lo; v_cmp_eq_u32 vcc_lo, 0, v0; s_wait_alu {0xf1ff|0xfffd}; v_mov_b32 v2, vcc_lo
",
    );
}

#[test]
fn accesses_out_of_bounds() {
    assert_caught(
        "
gfx900 => 4 bytes at offset 512 are outside argument 0, which has 512 => global_store_dword v1, v0, s[2:3] {offset:4|}
gfx1100 => offset -1 are outside argument 0 => global_load_u8 v2, v1, s[2:3] {offset:-1|}
gfx1200 => offset -4294967040 => s_add_u32 s2, s2, 256; {|s_addc_u32 s3, s3, 0}; s_load_b32 s4, s[2:3], 0
gfx900 => read-only => v_mov_b32 v1, 0; global_store_dword v1, v0, {s[0:1]|s[2:3]}
gfx900 => not a multiple of 4 => v_mov_b32 v1, {2|4}; global_atomic_add v1, v0, s[2:3]
gfx942 => outside LDS, which has 512 => ds_write_b8 v1, v0 offset:{4|3}
gfx1100 => outside the stack, which has 16 => scratch_store_b32 off, v0, off offset:{16|12}
gfx900 => needs 65 VGPRs => v_mov_b32 {v64|v63}, 0
gfx942 => needs 49 VGPRs => v_mov_b32 {v48|v47}, 0
gfx942 => needs 17 AGPRs => v_accvgpr_write_b32 {a16|a15}, 0
gfx900 => needs 17 SGPRs => s_mov_b64 vcc, 0; s_mov_b32 {s14|s13}, 0
gfx1100 => needs 65 VGPRs => s_mov_b32 m0, {62|61}; v_movreld_b32 v2, v0
gfx900 => not emulated => {v_cubeid_f32|v_fma_f32} v2, v0, v0, v0
",
    );
}

#[test]
fn buffer_ranges_drop_stores_and_zero_loads() {
    for (processor, last) in [("gfx900", "0x20000"), ("gfx1100", "0x31004000")] {
        let resource = format!("s_mov_b64 s[4:5], s[2:3]; s_mov_b32 s6, 12; s_mov_b32 s7, {last}");
        let code = "v_add_f32 v2, 1.0, 1.0; buffer_atomic_add v2, v1, s[4:7], 0 offen; buffer_store_dword v0, v1, s[4:7], 0 offen offset:8";
        assert_eq!(run(processor, &format!("{resource}; {code}")).unwrap()[..4], [1 << 30, 1 << 30, 0, 0]);
    }
}

#[test]
fn halves_are_swapped() {
    let code = "v_mov_b32 v2, 0x11112222; v_swap_b16 v2.h, v0.l; v_xor_b32 v2, v2, v0; global_store_b32 v1, v2, s[2:3]";
    assert_eq!(run("gfx1100", code).unwrap()[5], 0x0005_3333);
}

#[test]
fn random_instructions_never_panic() {
    let mut rng = fastrand::Rng::with_seed(8);
    let mut finished = 0;
    for processor in ["gfx900", "gfx942", "gfx1100", "gfx1200"] {
        let target = Target::new(processor, "").unwrap();
        for _ in 0..5000 {
            // Sparse bits name low registers, which the descriptor allows.
            let mut sparse = || rng.u32(..) & rng.u32(..) & rng.u32(..) | rng.u32(..) & 0xffff_0100 & rng.u32(..);
            let words = [sparse(), sparse(), sparse()];
            let mut image = [words[0] | rng.u32(..) << 22, words[1], words[2]].map(u32::to_le_bytes).concat();
            let Some((_, size)) = isa::decode(&image, &target) else { continue };
            image.truncate(size);
            isa::encode(&isa::parse("s_endpgm", &target).unwrap(), &target, &mut image).unwrap();
            let mut launch = Launch::new([1; 3], [3, 1, 1], vec![Argument::Buffer(vec![0; 64])]);
            launch.instruction_limit = 10;
            finished += usize::from(object(target, image).run(&mut launch).is_ok());
        }
    }
    assert!(finished > 500, "only {finished} ran");
}
