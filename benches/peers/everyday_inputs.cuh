// The inputs of ../everyday, and their transfers.
#pragma once
#include "check.cuh"
#include "common.h"
using std::vector;

static u32 hash_index(u64 i) {
  u32 h = u32(i) * 0x9E3779B9u;
  h ^= h >> 15;
  h *= 0x85EBCA6Bu;
  return h ^ (h >> 13);
}

static f32 generate_value(u64 i) { return 0.5f + f32(hash_index(i) >> 8) / 16777216.0f; }
static f32 generate_uniform(u64 i) { return generate_value(i) - 0.5f; }

template <class T> T *allocate_zeroed(u64 n) {
  T *p;
  CHECK(cudaMalloc(&p, n * sizeof(T))), CHECK(cudaMemset(p, 0, n * sizeof(T)));
  return p;
}
template <class T> T *upload(const vector<T> &v) {
  T *p = allocate_zeroed<T>(v.size());
  CHECK(cudaMemcpy(p, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
  return p;
}
template <class T> vector<T> download(const T *p, u64 n) {
  vector<T> v(n);
  CHECK(cudaMemcpy(v.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost));
  return v;
}
