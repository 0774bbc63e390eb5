// Signs and seals each paragraph of the workload for a new recipient, who opens and checks it.
#include <bench.h>
#include <sodium.h>

#include "driver.h"

enum {
    KEY_BYTES = 32,
    ARGON_PASSES = 2,
    ARGON_BYTES = 4 << 20,
    OVERHEAD = crypto_sign_BYTES + crypto_box_MACBYTES,
};

static void check(const char *action, int status) {
    if (status != 0) {
        fail("libsodium cannot %s", action);
    }
}

typedef struct {
    unsigned char signing_public[crypto_sign_PUBLICKEYBYTES];
    unsigned char signing_secret[crypto_sign_SECRETKEYBYTES];
    unsigned char box_public[crypto_box_PUBLICKEYBYTES];
    unsigned char box_secret[crypto_box_SECRETKEYBYTES];
} Sender;

// `chain` seeds the recipient's key, and becomes the hash of the sealed message.
static void send(const Sender *sender, Input message, unsigned char *scratch,
                 unsigned char chain[KEY_BYTES]) {
    unsigned char public_key[crypto_box_PUBLICKEYBYTES];
    unsigned char secret_key[crypto_box_SECRETKEYBYTES];
    const unsigned char nonce[crypto_box_NONCEBYTES] = {0};
    size_t signed_size = message.size + crypto_sign_BYTES;
    size_t sealed_size = message.size + OVERHEAD;
    check("make a key", crypto_box_seed_keypair(public_key, secret_key, chain));
    check("sign", crypto_sign(scratch, NULL, (unsigned char *)message.bytes, message.size,
                              sender->signing_secret));
    check("seal",
          crypto_box_easy(scratch, scratch, signed_size, nonce, public_key, sender->box_secret));
    check("hash", crypto_generichash(chain, KEY_BYTES, scratch, sealed_size, NULL, 0));
    check("open", crypto_box_open_easy(scratch, scratch, sealed_size, nonce, sender->box_public,
                                       secret_key));
    check("verify", crypto_sign_open(NULL, NULL, scratch, signed_size, sender->signing_public));
}

int main(void) {
    Input input = read_workload();
    unsigned char *scratch = (unsigned char *)allocate(input.size + OVERHEAD);
    const unsigned char salt[crypto_pwhash_SALTBYTES] = {0};
    unsigned char chain[KEY_BYTES];
    Sender sender;
    unsigned count = 0;
    check("start", sodium_init());

    bench_start();
    check("derive a key", crypto_pwhash(chain, KEY_BYTES, input.bytes, input.size, salt,
                                        ARGON_PASSES, ARGON_BYTES, crypto_pwhash_ALG_ARGON2ID13));
    check("make a key",
          crypto_sign_seed_keypair(sender.signing_public, sender.signing_secret, chain));
    check("make a key", crypto_box_seed_keypair(sender.box_public, sender.box_secret, chain));
    for (char *line = strtok(input.bytes, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        send(&sender, (Input){line, strlen(line)}, scratch, chain);
        count++;
    }
    bench_end();

    char hex[2 * KEY_BYTES + 1];
    printf("%u messages, hash %s\n", count, sodium_bin2hex(hex, sizeof hex, chain, KEY_BYTES));
    free(scratch);
    free(input.bytes);
    return EXIT_SUCCESS;
}
