; A mixed-precision multiply-add takes the absolute value of a half.

; DEFINE: %{run} = amdgpu-run - --print 0 f32:1 f16:1=-3
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: -8.0

define amdgpu_kernel void @mixed(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr half, ptr addrspace(1) %in, i32 %id
  %half = load half, ptr addrspace(1) %own
  %wide = fpext half %half to float
  %size = call float @llvm.fabs.f32(float %wide)
  %sum = call float @llvm.fma.f32(float %size, float %wide, float 1.0)
  store float %sum, ptr addrspace(1) %out
  ret void
}
