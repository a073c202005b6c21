; Constants in each spelling have the right bits.
;
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco %s -o %t.0

; DEFINE: %{literals} = --kernel literals --print 0 i64:5
; RUN: amdgpu-run %t.0 %{literals} | FileCheck --match-full-lines --check-prefix=LITERALS %s
; LITERALS: arg0: 255 -1 -2 4607182418800017408 1
define amdgpu_kernel void @literals(ptr addrspace(1) %out) {
  store { i64, i64, i64, double } { i64 u0xFF, i64 s0xFF, i64 18446744073709551614, double 0x3FF0000000000000 }, ptr addrspace(1) %out
  %top = lshr i128 170141183460469231731687303715884105728, 127
  %low = trunc i128 %top to i64
  %at = getelementptr i64, ptr addrspace(1) %out, i32 4
  store i64 %low, ptr addrspace(1) %at
  ret void
}

; DEFINE: %{tables} = --kernel tables --print 0 i32:2 i32=1
; RUN: amdgpu-run %t.0 %{tables} | FileCheck --match-full-lines --check-prefix=TABLES %s
; TABLES: arg0: 98 -7
define amdgpu_kernel void @tables(ptr addrspace(1) %out, i32 %i) {
  %name.at = getelementptr [2 x %entry], ptr addrspace(4) @table, i32 0, i32 %i, i32 1
  %name = load ptr addrspace(4), ptr addrspace(4) %name.at
  %letter = load i8, ptr addrspace(4) %name
  %code = zext i8 %letter to i32
  store i32 %code, ptr addrspace(1) %out
  %short = load i16, ptr addrspace(4) getelementptr inbounds ([2 x %entry], ptr addrspace(4) @table, i32 0, i32 1, i32 0)
  %number = sext i16 %short to i32
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %number, ptr addrspace(1) %second
  ret void
}

%entry = type { i16, ptr addrspace(4) }
@"two words" = private addrspace(4) constant [3 x i8] c"a\62\00"
@table = internal addrspace(4) constant [2 x %entry] [
  %entry zeroinitializer,
  %entry { i16 -7, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @"two words", i64 1) }
]
