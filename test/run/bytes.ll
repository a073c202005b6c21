; 8-bit floats, whose bias differs between gfx942 and gfx12, and sums over the bytes of a dword.

; DEFINE: %{run} = amdgpu-run - --print 0,1 f32:3 x32:4 x32=0x48c04038
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines --check-prefixes=CHECK,GFX942 %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines --check-prefixes=CHECK,GFX12 %s

; GFX942: arg0: -1.0 2.0 1.0
; GFX12:  arg0: -2.0 4.0 2.0
; CHECK:  arg1: 0x40c04038 0x00000185 0x2460201c 0x48c0ff38

define amdgpu_kernel void @bytes(ptr addrspace(1) %floats, ptr addrspace(1) %words, i32 %word) {
  %pair = call <2 x float> @llvm.amdgcn.cvt.pk.f32.fp8(i32 %word, i1 true)
  store <2 x float> %pair, ptr addrspace(1) %floats
  %second = call float @llvm.amdgcn.cvt.f32.fp8(i32 %word, i32 1)
  %last = getelementptr float, ptr addrspace(1) %floats, i32 2
  store float %second, ptr addrspace(1) %last
  %third = extractelement <2 x float> %pair, i32 0
  %packed = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %third, float %second, i32 %word, i1 true)
  %sum = call i32 @llvm.amdgcn.sad.u8(i32 %word, i32 0, i32 5)
  %halved = call i32 @llvm.amdgcn.lerp(i32 %word, i32 0, i32 0)
  %saturated = call i32 @llvm.amdgcn.cvt.pk.u8.f32(float 300.0, i32 1, i32 %word)
  %one = insertelement <4 x i32> poison, i32 %packed, i32 0
  %two = insertelement <4 x i32> %one, i32 %sum, i32 1
  %three = insertelement <4 x i32> %two, i32 %halved, i32 2
  %four = insertelement <4 x i32> %three, i32 %saturated, i32 3
  store <4 x i32> %four, ptr addrspace(1) %words
  ret void
}
