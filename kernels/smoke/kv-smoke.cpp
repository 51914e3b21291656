// llama-kv-smoke [BACKEND...]
//
// Runs every kernel on every ggml device, compares with the reference codecs, and prints one JSON object
// a line. With no arguments it tests the backends that ggml finds. An argument is a further backend file,
// such as a CPU variant that ggml would not choose. Exits with 1 if any result is wrong.
//
// There is no scheduler here, so a device that declines an op cannot have the CPU run it instead.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "ggml-alloc.h"
#include "ggml-cpp.h"
#include "kv-codecs.h"
#include "kv-ops.h"

namespace {

constexpr int    HEADS = 8, KV_HEADS = 2, POSITIONS = 3, SEQUENCES = 2, TOKENS = 203;
constexpr int    THREADS   = 2;     // ggml's threads spin, so more than the machine has would crawl
constexpr double MAX_ERROR = 1e-3;  // mean squared, relative to the reference's

using Bytes   = std::vector<uint8_t>;
using Builder = std::function<ggml_tensor *(ggml_context *)>;

struct Shape {
    int heads = HEADS, positions = POSITIONS, kv_heads = KV_HEADS, sequences = SEQUENCES;
};

struct Case {
    std::string        kernel;
    Builder            build;
    std::vector<Bytes> contents = {};  // of each tensor, before the op
    std::vector<float> expected = {};
};

ggml_tensor * queries(ggml_context * ctx, int size) {
    return ggml_new_tensor_4d(ctx, GGML_TYPE_F32, size, HEADS, POSITIONS, SEQUENCES);
}

// As in a live cache, each token's heads lie together, and the name tells it from weights.
ggml_tensor * cache(ggml_context * ctx, ggml_type type, const Shape & shape = {}) {
    ggml_tensor * tensor = ggml_new_tensor_4d(ctx, type, KV_HEAD, shape.kv_heads, TOKENS, shape.sequences);
    return ggml_permute(ctx, ggml_set_name(tensor, "cache_smoke"), 0, 2, 1, 3);
}

ggml_tensor * mask(ggml_context * ctx, const Shape & shape = {}) {
    return ggml_set_name(ggml_new_tensor_2d(ctx, GGML_TYPE_F16, TOKENS, shape.positions), "mask");
}

ggml_tensor * rows(ggml_context * ctx, ggml_type type, int count) {
    return ggml_new_tensor_2d(ctx, type, KV_HEADS * KV_HEAD, count);
}

ggml_tensor * queries_by_head(ggml_context * ctx, const Shape & shape = {}) {
    return ggml_permute(ctx, ggml_new_tensor_4d(ctx, GGML_TYPE_F32, KV_HEAD, shape.heads, shape.positions, shape.sequences), 0, 2, 1, 3);
}

std::vector<Case> all_cases() {
    std::vector<Case> cases;
#define KV_ID(id, name, block) id,
    for (const ggml_type type : { KV_TYPES(KV_ID) }) {
        const auto add = [&](Builder build) { cases.push_back({ ggml_type_name(type), std::move(build) }); };
        add([=](ggml_context * ctx) {
            return ggml_set_rows(ctx, rows(ctx, type, 16), rows(ctx, GGML_TYPE_F32, 5), ggml_new_tensor_1d(ctx, GGML_TYPE_I64, 5));
        });
        // A context shift
        add([=](ggml_context * ctx) { return ggml_cast(ctx, rows(ctx, type, 16), GGML_TYPE_F32); });
        add([=](ggml_context * ctx) { return ggml_cpy(ctx, rows(ctx, GGML_TYPE_F32, 16), rows(ctx, type, 16)); });
        // Attention, with flash attention off and on
        add([=](ggml_context * ctx) { return ggml_mul_mat(ctx, cache(ctx, type), queries_by_head(ctx)); });
        const auto add_flash = [&](ggml_type keys, Shape shape) {
            add([=](ggml_context * ctx) {
                return ggml_flash_attn_ext(ctx, queries_by_head(ctx, shape), cache(ctx, keys, shape), cache(ctx, type, shape),
                                           mask(ctx, shape), 0.1f, 0.0f, 0.0f);
            });
        };
        // Every backend chooses its code by the number of queries that share a KV head.
        add_flash(GGML_TYPE_Q8_0, { HEADS, 1 });
        add_flash(GGML_TYPE_F16, { KV_HEADS, 1 });
        add_flash(type, { HEADS, 1 });
        // With one KV head, its tokens are split between threads and their results merged.
        for (const int positions : { 1, 3, 11 }) {
            add_flash(type, { 3, positions, 1, 1 });
        }
    }
    cases.push_back({ "attn_score_qjl", [](ggml_context * ctx) {
        return ggml_attn_score_qjl(ctx, queries(ctx, KV_QJL_SKETCH), cache(ctx, GGML_TYPE_QJL1_256), KV_HEADS);
    } });
    for (const ggml_type type : { GGML_TYPE_TBQ3_0, GGML_TYPE_TBQ4_0, GGML_TYPE_TBQ3_TCQ }) {
        cases.push_back({ "attn_score_tbq", [=](ggml_context * ctx) {
            return ggml_attn_score_tbq(ctx, queries(ctx, KV_HEAD), cache(ctx, type), KV_HEADS);
        } });
    }
    for (const bool option : { false, true }) {
        for (const auto score : { ggml_attn_score_polar, ggml_attn_score_polar_preht }) {
            cases.push_back({ "attn_score_polar", [=](ggml_context * ctx) {
                return score(ctx, queries(ctx, KV_HEAD), cache(ctx, GGML_TYPE_Q4_POLAR), KV_HEADS, option);
            } });
        }
        cases.push_back({ "fused_attn_qjl_tbq", [=](ggml_context * ctx) {
            return ggml_fused_attn_qjl_tbq_ext(ctx, queries(ctx, KV_QJL_SKETCH), cache(ctx, GGML_TYPE_QJL1_256),
                                               cache(ctx, GGML_TYPE_TBQ3_0), option ? mask(ctx) : nullptr, KV_HEADS,
                                               1.0f, option, TOKENS / 2);
        } });
    }
    return cases;
}

constexpr int POOL_ROWS = 127;

// Rows of normal values that tensors draw from. Encoding each tensor's own would be most of a run.
const Bytes & pool_of(ggml_type type) {
    static std::map<ggml_type, Bytes> pools;
    Bytes &                           pool = pools[type];
    if (pool.empty()) {
        std::vector<float>              values(POOL_ROWS * KV_HEAD);
        std::mt19937                    random(type);
        std::normal_distribution<float> normal;
        std::generate(values.begin(), values.end(), [&] { return normal(random); });
        pool.resize(ggml_row_size(type, values.size()));
        ggml_quantize_chunk(type, values.data(), pool.data(), 0, POOL_ROWS, KV_HEAD, nullptr);
    }
    return pool;
}

Bytes random_contents(const ggml_tensor * tensor, std::mt19937 & random) {
    Bytes bytes(ggml_nbytes(tensor));
    if (tensor->type == GGML_TYPE_I64) {
        for (int64_t i = 0, row = 1; i < tensor->ne[0]; i++, row += 3) {
            memcpy(&bytes[i * sizeof(row)], &row, sizeof(row));
        }
        return bytes;
    }
    const Bytes & pool = pool_of(tensor->type);
    for (size_t at = 0, size = pool.size() / POOL_ROWS; at < bytes.size(); at += size) {
        memcpy(&bytes[at], &pool[random() % POOL_ROWS * size], std::min(size, bytes.size() - at));
    }
    if (strcmp(tensor->name, "mask") == 0) {
        auto * const biases = (ggml_fp16_t *) bytes.data();
        std::replace_if(biases, biases + ggml_nelements(tensor), [](ggml_fp16_t x) { return ggml_fp16_to_fp32(x) < -1.0f; },
                        ggml_fp32_to_fp16(-INFINITY));
    }
    return bytes;
}

void compute_reference(ggml_tensor * node) {
    const ggml_tensor *     source = node->src[0];
    const ggml_from_float_t encode = ggml_get_type_traits(node->type)->from_float_ref;
    if (node->op == GGML_OP_SET_ROWS) {
        for (int64_t i = 0; i < source->ne[1]; i++) {
            char * row = (char *) node->data + ((const int64_t *) node->src[1]->data)[i] * node->nb[1];
            encode((const float *) source->data + i * source->ne[0], row, source->ne[0]);
        }
    } else if (node->op != GGML_OP_CPY) {
        kv_compute_plainly(node);
    } else if (node->type == GGML_TYPE_F32) {
        ggml_get_type_traits(source->type)->to_float(source->data, (float *) node->data, ggml_nelements(node));
    } else {
        encode((const float *) source->data, node->data, ggml_nelements(node));
    }
}

std::vector<float> decoded(const ggml_tensor * node, const void * data) {
    std::vector<float> values(ggml_nelements(node));
    if (node->type == GGML_TYPE_F32) {
        memcpy(values.data(), data, ggml_nbytes(node));
    } else {
        ggml_get_type_traits(node->type)->to_float(data, values.data(), ggml_nelements(node));
    }
    return values;
}

std::string quoted_json(std::string text) {
    std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?');
    return '"' + text + '"';
}

void report(const Case & test, const char * op, const std::string & backend, const std::string & device, const char * result) {
    printf("{\"kernel\": \"%s\", \"op\": \"%s\", \"backend\": %s, \"device\": %s, \"result\": \"%s\"}\n",
           test.kernel.c_str(), op, quoted_json(backend).c_str(), quoted_json(device).c_str(), result);
    fflush(stdout);
}

// The graph is built once in host memory, for the inputs and the reference that every device is held to.
void prepare(Case & test) {
    ggml_context_ptr host(ggml_init({ 8 << 20, nullptr, false }));
    ggml_tensor *    node = test.build(host.get());
    std::mt19937     random(1);
    for (ggml_tensor * tensor = ggml_get_first_tensor(host.get()); tensor; tensor = ggml_get_next_tensor(host.get(), tensor)) {
        if (!tensor->view_src) {  // the result too, so that one left unwritten is seen
            const Bytes & bytes = test.contents.emplace_back(random_contents(tensor, random));
            memcpy(tensor->data, bytes.data(), bytes.size());
        }
    }
    compute_reference(node);
    test.expected = decoded(node, node->data);
}

bool run(Case & test, ggml_backend_t backend, const std::string & backend_name, const std::string & device) {
    ggml_context_ptr ctx(ggml_init({ 1 << 20, nullptr, true }));
    ggml_tensor *    node = test.build(ctx.get());
    if (!ggml_backend_supports_op(backend, node)) {
        report(test, ggml_op_name(node->op), backend_name, device, "declined");
        return true;
    }
    if (test.expected.empty()) {
        prepare(test);
    }
    ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors(ctx.get(), backend));
    GGML_ASSERT(buffer);
    auto bytes = test.contents.begin();
    for (ggml_tensor * tensor = ggml_get_first_tensor(ctx.get()); tensor; tensor = ggml_get_next_tensor(ctx.get(), tensor)) {
        if (!tensor->view_src) {
            ggml_backend_tensor_set(tensor, bytes->data(), 0, bytes->size());
            ++bytes;
        }
    }

    ggml_cgraph * graph = ggml_new_graph(ctx.get());
    ggml_build_forward_expand(graph, node);
    const bool computed = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
    Bytes      result(ggml_nbytes(node));
    ggml_backend_tensor_get(node, result.data(), 0, result.size());

    const std::vector<float> & want = test.expected;
    const std::vector<float>   got  = decoded(node, result.data());
    double                     error = 0.0, size = 0.0;
    for (size_t i = 0; i < want.size(); i++) {
        error += std::pow(got[i] - want[i], 2);
        size += std::pow(want[i], 2);
    }
    const bool matched = computed && error < MAX_ERROR * size;
    report(test, ggml_op_name(node->op), backend_name, device, matched ? "ran" : "wrong");
    return matched;
}

// As kernels.yaml spells it.
std::string name_of(ggml_backend_reg_t reg) {
    std::string name = ggml_backend_reg_name(reg);
    std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return (char) std::tolower(c); });
    return name == "mtl" ? "metal" : name;
}

void report_not_loaded(const std::string & device) {
    printf("{\"device\": %s, \"result\": \"not loaded\"}\n", quoted_json(device).c_str());
}

bool run_all(std::vector<Case> & cases, ggml_backend_reg_t reg, const std::string & file) {
    const std::string name   = name_of(reg);
    bool              passed = true;
    for (size_t i = 0; i < ggml_backend_reg_dev_count(reg); i++) {
        ggml_backend_dev_t device = ggml_backend_reg_dev_get(reg, i);
        ggml_backend_ptr   backend(ggml_backend_dev_init(device, nullptr));
        if (!backend) {  // a GPU that is listed but out of reach, as in a virtual machine
            report_not_loaded(ggml_backend_dev_description(device));
            continue;
        }
        if (void * set_threads = ggml_backend_reg_get_proc_address(reg, "ggml_backend_set_n_threads")) {
            ((ggml_backend_set_n_threads_t) set_threads)(backend.get(), THREADS);
        }
        for (Case & test : cases) {
            passed &= run(test, backend.get(), name, file.empty() ? ggml_backend_dev_description(device) : file);
        }
    }
    return passed;
}

}  // namespace

int main(int argc, char ** argv) {
    ggml_backend_load_all();
    std::vector<Case> cases  = all_cases();
    bool              passed = ggml_backend_reg_count() > 0;
    for (size_t i = 0; i < ggml_backend_reg_count(); i++) {
        passed &= run_all(cases, ggml_backend_reg_get(i), "");
    }
    for (int i = 1; i < argc; i++) {
        const std::string file = std::filesystem::path(argv[i]).filename().string();
        if (ggml_backend_reg_t reg = ggml_backend_load(argv[i])) {
            passed &= run_all(cases, reg, file);
        } else if (std::filesystem::exists(argv[i])) {
            report_not_loaded(file);
        } else {
            fprintf(stderr, "there is no file %s\n", argv[i]);
            passed = false;
        }
    }
    return passed ? 0 : 1;
}
