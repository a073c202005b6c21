; Work-items of a grid in three dimensions reverse each group's values through LDS.

; DEFINE: %{run} = amdgpu-run - --groups 1,2 --group-size 2,1,3 i32:12=iota
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 5 4 3 2 1 0 11 10 9 8 7 6

@cells = internal addrspace(3) global [6 x i32] poison

define amdgpu_kernel void @reverse(ptr addrspace(1) %data) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %width.at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
  %width.short = load i16, ptr addrspace(4) %width.at
  %width = zext i16 %width.short to i32
  %row = mul i32 %z, %width
  %item = add i32 %row, %x
  %own = getelementptr [6 x i32], ptr addrspace(1) %data, i32 %group, i32 %item
  %value = load i32, ptr addrspace(1) %own
  %cell = getelementptr i32, ptr addrspace(3) @cells, i32 %item
  store i32 %value, ptr addrspace(3) %cell
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %partner = sub i32 5, %item
  %other = getelementptr i32, ptr addrspace(3) @cells, i32 %partner
  %theirs = load i32, ptr addrspace(3) %other
  store i32 %theirs, ptr addrspace(1) %own
  ret void
}
