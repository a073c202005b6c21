; RUN: llc -mtriple=amdgcn--amdpal -mcpu=gfx900 -verify-machineinstrs < %s | FileCheck %s

; Values stay in the registers of arguments and results, although those lie beyond the 64 that are asked for.
; CHECK-LABEL: pass_on:
; CHECK-NOT: v_mov
; CHECK: s_setpc_b64

define amdgpu_gfx <72 x i32> @pass_on(<72 x i32> %values) "amdgpu-num-vgpr"="64" {
  ret <72 x i32> %values
}
