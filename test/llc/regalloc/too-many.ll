; RUN: not llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s 2>&1 | FileCheck %s

; CHECK: <stdin>:[[@LINE+1]]: error: an instruction of 'wide' needs more registers than the function may use
define amdgpu_kernel void @wide() "amdgpu-flat-work-group-size"="1024,1024" {
  %r = call { <32 x i32>, <32 x i32>, <32 x i32> } asm sideeffect "", "=v,=v,=v"()
  ret void
}
