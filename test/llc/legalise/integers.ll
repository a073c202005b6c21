; Integer operations that have no instruction of their own give the right numbers.
;
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco %s -o %t.0
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco %s -o %t.1

; DEFINE: %{sdiv64} = --kernel sdiv64 --print 0 --group-size 4 i64:4 i64:4=-9223372036854775808,4611686018427387909,7,-1 i64:4=3,-8589934592,-8,1
; RUN: amdgpu-run %t.0 %{sdiv64} | FileCheck --match-full-lines --check-prefix=SDIV64 %s
; RUN: amdgpu-run %t.1 %{sdiv64} | FileCheck --match-full-lines --check-prefix=SDIV64 %s
; SDIV64: arg0: -3074457345618258602 -536870912 0 -1
define amdgpu_kernel void @sdiv64(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i64, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i64, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i64, ptr addrspace(1) %out, i32 %id
  %x = load i64, ptr addrspace(1) %x.at
  %y = load i64, ptr addrspace(1) %y.at
  %r = sdiv i64 %x, %y
  store i64 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{dword_by_wide} = --kernel dword_by_wide --print 0 --group-size 4 i64:4 i64:4=1000,1000,1000,2147483653 i64:4=7,4294967296,4294967303,2
; RUN: amdgpu-run %t.0 %{dword_by_wide} | FileCheck --match-full-lines --check-prefix=DWORD-BY-WIDE %s
; RUN: amdgpu-run %t.1 %{dword_by_wide} | FileCheck --match-full-lines --check-prefix=DWORD-BY-WIDE %s
; DWORD-BY-WIDE: arg0: 609885356038 1000 1000 4611686027017322497
define amdgpu_kernel void @dword_by_wide(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i64, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i64, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i64, ptr addrspace(1) %out, i32 %id
  %x = load i64, ptr addrspace(1) %x.at
  %y = load i64, ptr addrspace(1) %y.at
  %n = and i64 %x, 4294967295
  %q = udiv i64 %n, %y
  %m = urem i64 %n, %y
  %s = shl i64 %q, 32
  %r = or i64 %s, %m
  store i64 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{srem128} = --kernel srem128 --print 0 --group-size 2 i128:2 i128:2=-1267650600228229401496703205379,1000000000000000000000000000000 i128:2=18446744073709551617,-7
; RUN: amdgpu-run %t.0 %{srem128} | FileCheck --match-full-lines --check-prefix=SREM128 %s
; RUN: amdgpu-run %t.1 %{srem128} | FileCheck --match-full-lines --check-prefix=SREM128 %s
; SREM128: arg0: -18446744004990074884 1
define amdgpu_kernel void @srem128(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i128, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i128, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i128, ptr addrspace(1) %out, i32 %id
  %x = load i128, ptr addrspace(1) %x.at
  %y = load i128, ptr addrspace(1) %y.at
  %r = srem i128 %x, %y
  store i128 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{product_sum} = --kernel product_sum --print 0 --group-size 3 i64:3 i64:3=1099511627779,-1,4294967295 i64:3=34359738367,4294967295,4294967295
; RUN: amdgpu-run %t.0 %{product_sum} | FileCheck --match-full-lines --check-prefix=PRODUCT-SUM %s
; RUN: amdgpu-run %t.1 %{product_sum} | FileCheck --match-full-lines --check-prefix=PRODUCT-SUM %s
; PRODUCT-SUM: arg0: 103079215104 -4294967296 -4294967296
define amdgpu_kernel void @product_sum(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i64, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i64, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i64, ptr addrspace(1) %out, i32 %id
  %x = load i64, ptr addrspace(1) %x.at
  %y = load i64, ptr addrspace(1) %y.at
  %p = mul i64 %x, %y
  %r = add i64 %p, %x
  store i64 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{odd_width} = --kernel odd_width --print 0 --group-size 3 i32:3 i32:3=64,129,63 i32:3=1,2,127
; RUN: amdgpu-run %t.0 %{odd_width} | FileCheck --match-full-lines --check-prefix=ODD-WIDTH %s
; RUN: amdgpu-run %t.1 %{odd_width} | FileCheck --match-full-lines --check-prefix=ODD-WIDTH %s
; ODD-WIDTH: arg0: -64 1 -1
define amdgpu_kernel void @odd_width(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i32, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i32, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  %a = trunc i32 %x to i7
  %b = trunc i32 %y to i7
  %c = icmp slt i7 %a, %b
  %m = select i1 %c, i7 %a, i7 %b
  %r = sext i7 %m to i32
  store i32 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{strict_bound} = --kernel strict_bound --print 0 --group-size 4 i32:4 i32:4=4,5,6,-9 i32:4=0,0,0,0
; RUN: amdgpu-run %t.0 %{strict_bound} | FileCheck --match-full-lines --check-prefix=STRICT-BOUND %s
; RUN: amdgpu-run %t.1 %{strict_bound} | FileCheck --match-full-lines --check-prefix=STRICT-BOUND %s
; STRICT-BOUND: arg0: 5 5 6 5
define amdgpu_kernel void @strict_bound(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i32, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i32, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  %c = icmp sge i32 %x, 5
  %r = select i1 %c, i32 %x, i32 5
  store i32 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{three_way} = --kernel three_way --print 0 --group-size 4 i32:4 i32:4=1,2,-1,3 i32:4=2,2,2,-4
; RUN: amdgpu-run %t.0 %{three_way} | FileCheck --match-full-lines --check-prefix=THREE-WAY %s
; RUN: amdgpu-run %t.1 %{three_way} | FileCheck --match-full-lines --check-prefix=THREE-WAY %s
; THREE-WAY: arg0: -11 0 -9 9
define amdgpu_kernel void @three_way(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i32, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i32, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  %s = call i32 @llvm.scmp.i32.i32(i32 %x, i32 %y)
  %u = call i32 @llvm.ucmp.i32.i32(i32 %x, i32 %y)
  %t = mul i32 %s, 10
  %r = add i32 %t, %u
  store i32 %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{saturated_shift} = --kernel saturated_shift --print 0 --group-size 4 i16:4 i16:4=3,3,-3,-1 i16:4=4,14,14,15
; RUN: amdgpu-run %t.0 %{saturated_shift} | FileCheck --match-full-lines --check-prefix=SATURATED-SHIFT %s
; RUN: amdgpu-run %t.1 %{saturated_shift} | FileCheck --match-full-lines --check-prefix=SATURATED-SHIFT %s
; SATURATED-SHIFT: arg0: 48 32767 -32768 -32768
define amdgpu_kernel void @saturated_shift(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i16, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i16, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i16, ptr addrspace(1) %out, i32 %id
  %x = load i16, ptr addrspace(1) %x.at
  %y = load i16, ptr addrspace(1) %y.at
  %r = call i16 @llvm.sshl.sat.i16(i16 %x, i16 %y)
  store i16 %r, ptr addrspace(1) %r.at
  ret void
}
