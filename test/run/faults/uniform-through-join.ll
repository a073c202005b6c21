; A uniform value that only some lanes compute, and in a vector register, reaches a scalar one in a loop with two entries.

; DEFINE: %{run} = amdgpu-run - --group-size 4 i32:4 i32=1 f32=2.5
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 1 7 1 7

define amdgpu_kernel void @entries(ptr addrspace(1) %out, i32 %start, float %factor) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %odd = trunc i32 %id to i1
  br i1 %odd, label %scale, label %record
record:
  %seen = phi i32 [ %start, %entry ], [ %scaled, %scale ]
  store i32 %seen, ptr addrspace(1) %own
  br label %scale
scale:
  %repeats = phi i1 [ true, %entry ], [ false, %record ]
  %wide = fpext float %factor to double
  %product = fmul double %wide, 3.0
  %scaled = fptosi double %product to i32
  br i1 %repeats, label %record, label %exit
exit:
  ret void
}
