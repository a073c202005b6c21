; Five tuples of 16 AGPRs are live at once, and the largest work-group leaves room for four.

; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 4 u32:4=1,2,3,4 | FileCheck %s
; RUN: llc -mcpu=gfx942 < %s | FileCheck --check-prefix=SPILLS %s
; RUN: llc -mcpu=gfx908 -verify-machineinstrs < %s | FileCheck --check-prefix=SPILLS %s

; CHECK: arg0: 240 320 400 480
; SPILLS: .vgpr_spill_count: {{[1-9][0-9]}}

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) "amdgpu-flat-work-group-size"="1,1024" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  %one = insertelement <16 x i32> poison, i32 %x, i32 0
  %v0 = shufflevector <16 x i32> %one, <16 x i32> poison, <16 x i32> zeroinitializer
  %a0 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %v0)
  %v1 = add <16 x i32> %v0, splat (i32 1)
  %a1 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %v1)
  %v2 = add <16 x i32> %v0, splat (i32 2)
  %a2 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %v2)
  %v3 = add <16 x i32> %v0, splat (i32 3)
  %a3 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %v3)
  %v4 = add <16 x i32> %v0, splat (i32 4)
  %a4 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %v4)
  %b0 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %a0)
  %b1 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %a1)
  %b2 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %a2)
  %b3 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %a3)
  %b4 = call <16 x i32> asm sideeffect "", "=a,0"(<16 x i32> %a4)
  %sum0 = call i32 @llvm.vector.reduce.add(<16 x i32> %b0)
  %r0 = add i32 %sum0, 0
  %sum1 = call i32 @llvm.vector.reduce.add(<16 x i32> %b1)
  %r1 = add i32 %sum1, %r0
  %sum2 = call i32 @llvm.vector.reduce.add(<16 x i32> %b2)
  %r2 = add i32 %sum2, %r1
  %sum3 = call i32 @llvm.vector.reduce.add(<16 x i32> %b3)
  %r3 = add i32 %sum3, %r2
  %sum4 = call i32 @llvm.vector.reduce.add(<16 x i32> %b4)
  %r4 = add i32 %sum4, %r3
  store i32 %r4, ptr addrspace(1) %place
  ret void
}
