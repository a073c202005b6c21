; 60 uniform values outlive a call that only some lanes make, whose callee overwrites the registers that it may.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u32:8=0,1,2,5,6,11,12,27 i32=7
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx900 < %s | FileCheck --check-prefix=SPILLS %s

; SPILLS: .sgpr_spill_count: {{[1-9]}}

; CHECK: arg0: 97930 98050 98050 98306 98170 98426 98306 98874

define internal i32 @clobber(i32 %a) noinline {
  call void asm sideeffect "s_mov_b64 s[4:5], -1\0As_mov_b64 s[40:41], -1\0Av_mov_b32 v20, -1", "~{s[4:5]},~{s[40:41]},~{v20}"()
  %twice = shl i32 %a, 1
  %r = or i32 %twice, 1
  ret i32 %r
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  %one = insertelement <60 x i32> poison, i32 %n, i32 0
  %all = shufflevector <60 x i32> %one, <60 x i32> poison, <60 x i32> zeroinitializer
  %roots = add <60 x i32> %all, <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9,
    i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19,
    i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29,
    i32 30, i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38, i32 39,
    i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 48, i32 49,
    i32 50, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59>
  %squares = mul <60 x i32> %roots, %roots
  %odd = trunc i32 %x to i1
  br i1 %odd, label %call, label %end
call:
  %result = call i32 @clobber(i32 %x)
  br label %end
end:
  %key = phi i32 [ %result, %call ], [ %x, %entry ]
  %first = insertelement <60 x i32> poison, i32 %key, i32 0
  %keys = shufflevector <60 x i32> %first, <60 x i32> poison, <60 x i32> zeroinitializer
  %mixed = xor <60 x i32> %squares, %keys
  %r = call i32 @llvm.vector.reduce.add(<60 x i32> %mixed)
  store i32 %r, ptr addrspace(1) %place
  ret void
}
