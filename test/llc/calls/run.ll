; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 4 i32:16 i32=3 | FileCheck %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 4 i32:16 i32=3 | FileCheck %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 4 i32:16 i32=3 | FileCheck %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 4 i32:16 i32=3 | FileCheck %s

; Lane i stores: 2i or i + 100, by its parity; i + 3 + 2 + 1; 10i + (i + 1); and a sum of 40 arguments.
; CHECK: arg0: 0 6 1 39 101 7 12 40 4 8 23 41 103 9 34 42

define internal i32 @double(i32 %x) noinline {
  %r = shl i32 %x, 1
  ret i32 %r
}

define internal i32 @hundred_more(i32 %x) noinline {
  %r = add i32 %x, 100
  ret i32 %r
}

define internal i32 @count_down(i32 %sum, i32 inreg %n) noinline {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %again
again:
  %more = add i32 %sum, %n
  %less = sub i32 %n, 1
  %r = tail call i32 @count_down(i32 %more, i32 inreg %less)
  ret i32 %r
end:
  ret i32 %sum
}

; The second array must not overlap the first, nor the callee's frame either.
define internal i32 @two_arrays(i32 %x, i32 inreg %n) noinline {
  %top = call ptr addrspace(5) @llvm.stacksave.p5()
  %first = alloca i32, i32 %n, addrspace(5)
  %second = alloca i32, i32 %n, align 64, addrspace(5)
  %end = getelementptr i32, ptr addrspace(5) %first, i32 2
  %ten = mul i32 %x, 10
  %next = add i32 %x, 1
  store volatile i32 %ten, ptr addrspace(5) %end
  store volatile i32 %next, ptr addrspace(5) %second
  %ignored = call i32 @many(<40 x i32> splat (i32 7))
  %a = load volatile i32, ptr addrspace(5) %end
  %b = load volatile i32, ptr addrspace(5) %second
  call void @llvm.stackrestore.p5(ptr addrspace(5) %top)
  %r = add i32 %a, %b
  ret i32 %r
}

define internal i32 @many(<40 x i32> %values) noinline {
  %r = call i32 @llvm.vector.reduce.add.v40i32(<40 x i32> %values)
  ret i32 %r
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  %f = select i1 %odd, ptr @hundred_more, ptr @double
  %a = call i32 %f(i32 %id)
  %b = call i32 @count_down(i32 %id, i32 inreg %n)
  %c = call i32 @two_arrays(i32 %id, i32 inreg %n)
  %values = insertelement <40 x i32> splat (i32 1), i32 %id, i32 39
  %d = call i32 @many(<40 x i32> %values)
  %v0 = insertelement <4 x i32> poison, i32 %a, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %b, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %c, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %d, i32 3
  %place = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %id
  store <4 x i32> %v3, ptr addrspace(1) %place
  ret void
}
