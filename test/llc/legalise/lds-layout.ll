; A kernel pays only for the LDS of the functions that it can reach. Together these two would exceed the limit.
;
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s | FileCheck %s

@a = internal addrspace(3) global [10000 x i32] poison
@b = internal addrspace(3) global [12000 x i32] poison

; CHECK-LABEL: .amdhsa_kernel first
; CHECK-NEXT: .amdhsa_group_segment_fixed_size 40000
define amdgpu_kernel void @first() {
  call void @use_a()
  ret void
}

; CHECK-LABEL: .amdhsa_kernel second
; CHECK-NEXT: .amdhsa_group_segment_fixed_size 48000
define amdgpu_kernel void @second() {
  call void @use_b()
  ret void
}

define void @use_a() {
  store i32 1, ptr addrspace(3) @a
  ret void
}

define void @use_b() {
  store i32 2, ptr addrspace(3) @b
  ret void
}
