; 80 values go round a loop that lanes leave at different times, with 40 VGPRs to hold them.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u32:8=0,1,2,5,6,11,12,27 i32=3
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx900 < %s | FileCheck --check-prefix=LIMIT %s

; LIMIT: .vgpr_count: {{40|3[0-9]}}{{$}}
; LIMIT: .vgpr_spill_count: {{[1-9][0-9]}}

; CHECK: arg0: 12640 51840 212480 56960 232960 1034240 16480 1361920

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %n) "amdgpu-waves-per-eu"="6,6" "amdgpu-flat-work-group-size"="1,64" "amdgpu-num-vgpr"="40" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  %turns = and i32 %x, %n
  %one = insertelement <80 x i32> poison, i32 %x, i32 0
  %all = shufflevector <80 x i32> %one, <80 x i32> poison, <80 x i32> zeroinitializer
  %start = add <80 x i32> %all, <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9,
    i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19,
    i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29,
    i32 30, i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38, i32 39,
    i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 48, i32 49,
    i32 50, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59,
    i32 60, i32 61, i32 62, i32 63, i32 64, i32 65, i32 66, i32 67, i32 68, i32 69,
    i32 70, i32 71, i32 72, i32 73, i32 74, i32 75, i32 76, i32 77, i32 78, i32 79>
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %v = phi <80 x i32> [ %start, %entry ], [ %next, %loop ]
  %turned = shufflevector <80 x i32> %v, <80 x i32> poison, <80 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10,
    i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20,
    i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30,
    i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38, i32 39, i32 40,
    i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 48, i32 49, i32 50,
    i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59, i32 60,
    i32 61, i32 62, i32 63, i32 64, i32 65, i32 66, i32 67, i32 68, i32 69, i32 70,
    i32 71, i32 72, i32 73, i32 74, i32 75, i32 76, i32 77, i32 78, i32 79, i32 0>
  %tripled = mul <80 x i32> %v, splat (i32 3)
  %next = add <80 x i32> %tripled, %turned
  %i.next = add i32 %i, 1
  %again = icmp ult i32 %i, %turns
  br i1 %again, label %loop, label %end
end:
  %r = call i32 @llvm.vector.reduce.add(<80 x i32> %next)
  store i32 %r, ptr addrspace(1) %place
  ret void
}
