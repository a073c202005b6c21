; Constants that look like others. The code goes through its listing, which must mean the same.

; RUN: llc -mcpu=gfx1100 < %s | llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=hsaco -o %t
; RUN: amdgpu-run %t x64:1=0x4008000000000000 x32:1=0x80000000 x64:1=1 | FileCheck --match-full-lines %s

define amdgpu_kernel void @edges(ptr addrspace(1) %double, ptr addrspace(1) %float, ptr addrspace(1) %integer) {
; The high half of the factor is the inline constant 1.
; CHECK: arg0: 0x0000000300000000
  %three = load volatile double, ptr addrspace(1) %double
  %tiny = fmul double %three, 0x0000000100000000
  store double %tiny, ptr addrspace(1) %double

; CHECK-NEXT: arg1: 0x80000000
  %zero = load volatile float, ptr addrspace(1) %float
  %above = call float @llvm.maxnum.f32(float %zero, float -8.0)
  %between = call float @llvm.minnum.f32(float %above, float 0.0)
  store float %between, ptr addrspace(1) %float

; Only selection finds that the amount is a constant, 4 after its mask.
; CHECK-NEXT: arg2: 0x0000000000000010
  %one = load volatile i64, ptr addrspace(1) %integer
  %sign = shl i64 %one, 63
  %wide = xor i64 %sign, 68
  store volatile i64 %wide, ptr addrspace(1) %integer
  %amount = and i64 %wide, 63
  %shifted = shl i64 %one, %amount
  store i64 %shifted, ptr addrspace(1) %integer
  ret void
}
