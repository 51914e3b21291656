// Our cases for upstream's test-backend-ops, which includes this after its own test classes.

struct test_kv_attention : public test_case {
    const ggml_op   op;
    const ggml_type type;
    const int64_t   kv, nb;
    const int       options;  // Polar: 1 residual, 2 rotated query. Fused: 1 causal, 2 mask.

    test_kv_attention(ggml_op op, ggml_type type, int64_t kv, int64_t nb, int options = 0) :
        op(op), type(type), kv(kv), nb(nb), options(options) {}

    std::string vars() override { return VARS_TO_STR4(type, kv, nb, options); }

    double max_nmse_err() override { return op == GGML_OP_FUSED_ATTN_QJL_TBQ ? 5e-3 : 1e-3; }

    ggml_tensor * build_graph(ggml_context * ctx) override {
        const auto cache = [&](ggml_type of) { return ggml_permute(ctx, ggml_new_tensor_4d(ctx, of, 128, 2, kv, 2), 0, 2, 1, 3); };
        ggml_tensor * q = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, type == GGML_TYPE_QJL1_256 ? 256 : 128, 6, nb, 2);
        ggml_tensor * k = cache(type);
        switch (op) {
            case GGML_OP_ATTN_SCORE_QJL:
                return ggml_attn_score_qjl(ctx, q, k, 2);
            case GGML_OP_ATTN_SCORE_TBQ:
                return ggml_attn_score_tbq(ctx, q, k, 2);
            case GGML_OP_ATTN_SCORE_POLAR:
                return (options & 2 ? ggml_attn_score_polar_preht : ggml_attn_score_polar)(ctx, q, k, 2, options & 1);
            default:
                ggml_tensor * mask = options & 2 ? ggml_new_tensor_2d(ctx, GGML_TYPE_F16, kv, nb) : nullptr;
                return ggml_fused_attn_qjl_tbq_ext(ctx, q, k, cache(GGML_TYPE_TBQ3_0), mask, 2, 4.0f, options & 1, kv - nb);
        }
    }
};

static void add_kv_test_cases(std::vector<std::unique_ptr<test_case>> & cases) {
    for (int64_t kv : { 1, 77, 300 }) {
        for (int64_t nb : { 1, 13 }) {
            cases.emplace_back(new test_kv_attention(GGML_OP_ATTN_SCORE_QJL, GGML_TYPE_QJL1_256, kv, nb));
            for (ggml_type type : { GGML_TYPE_TBQ3_0, GGML_TYPE_TBQ4_0, GGML_TYPE_TBQ3_TCQ }) {
                cases.emplace_back(new test_kv_attention(GGML_OP_ATTN_SCORE_TBQ, type, kv, nb));
            }
            for (int options = 0; options < 4; options++) {
                cases.emplace_back(new test_kv_attention(GGML_OP_ATTN_SCORE_POLAR, GGML_TYPE_Q4_POLAR, kv, nb, options));
                cases.emplace_back(new test_kv_attention(GGML_OP_FUSED_ATTN_QJL_TBQ, GGML_TYPE_QJL1_256, kv, nb, options));
            }
        }
    }
    for (int id = GGML_TYPE_TBQ3_0; id < GGML_TYPE_COUNT; id++) {
        const ggml_type type = (ggml_type) id;
        for (ggml_type index : { GGML_TYPE_I32, GGML_TYPE_I64 }) {
            cases.emplace_back(new test_set_rows(GGML_TYPE_F32, type, index, { 256, 11, 2, 1 }, { 2, 3 }, 7));
        }
        cases.emplace_back(new test_mul_mat(type, GGML_TYPE_F32, 70, 5, 256, { 2, 1 }, { 3, 2 }));
        for (int64_t nb : { 1, 9 }) {
            const auto attention = [&](bool sinks, float bias, float cap, ggml_type keys, ggml_type values) {
                cases.emplace_back(new test_flash_attn_ext(128, 128, 2, { 3, 1 }, 113, nb, true, sinks, bias, cap, GGML_PREC_F32, keys, values));
            };
            attention(false, 0.0f, 0.0f, type, GGML_TYPE_TBQ3_0);
            attention(true, 8.0f, 0.0f, type, GGML_TYPE_Q8_0);
            attention(false, 0.0f, 10.0f, GGML_TYPE_F16, type);
        }
    }
}
