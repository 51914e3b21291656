// Usage: generate MODEL PROMPT. Prints one token, generated through TBQ caches. Valid as C and as C++.
#include <llama.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char ** argv) {
    if (argc != 3) {
        return 2;
    }
    ggml_backend_load_all();
    struct llama_model * model = llama_model_load_from_file(argv[1], llama_model_default_params());
    if (!model) {
        return 1;
    }
    struct llama_context_params params = llama_context_default_params();
    params.type_k          = GGML_TYPE_TBQ3_0;
    params.type_v          = GGML_TYPE_TBQ4_0;
    params.n_threads       = 1;
    params.n_threads_batch = 1;
    struct llama_context *     context = llama_init_from_model(model, params);
    const struct llama_vocab * vocab   = llama_model_get_vocab(model);

    llama_token tokens[64];
    const int   count = llama_tokenize(vocab, argv[2], (int) strlen(argv[2]), tokens, 64, true, false);
    if (!context || count <= 0 || llama_decode(context, llama_batch_get_one(tokens, count)) != 0) {
        return 1;
    }
    struct llama_sampler * greedy = llama_sampler_init_greedy();
    char                   piece[8];
    const int size = llama_token_to_piece(vocab, llama_sampler_sample(greedy, context, -1), piece, 8, 0, false);
    printf("token: %.*s\n", size, piece);

    llama_sampler_free(greedy);
    llama_free(context);
    llama_model_free(model);
    return 0;
}
