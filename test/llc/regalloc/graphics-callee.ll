; A kernel keeps its scalars out of the registers that only the default convention preserves.

; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 1 i32:1 i32=42 | FileCheck %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 1 i32:1 i32=42 | FileCheck %s

; CHECK: arg0: 42

define internal amdgpu_gfx void @clobber() noinline {
  call void asm sideeffect "s_mov_b64 s[34:35], 0\0As_mov_b64 s[36:37], 0\0As_mov_b64 s[38:39], 0", "~{s[34:35]},~{s[36:39]}"()
  ret void
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
  %kept = call i32 asm sideeffect "s_mov_b32 $0, $1", "=s,s"(i32 %n)
  call amdgpu_gfx void @clobber()
  store i32 %kept, ptr addrspace(1) %out
  ret void
}
