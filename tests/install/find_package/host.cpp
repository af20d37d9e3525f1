#include <clika/clika.h>
#include <iostream>
#include <memory>

int main(int, char **argv)
{
    clika_model *loaded = nullptr;
    if (clika_model_load(argv[1], &loaded, nullptr) != CLIKA_OK)
        return 1;
    std::unique_ptr<clika_model, decltype(&clika_model_destroy)> model(loaded, clika_model_destroy);
    std::cout << "the input is " << clika_model_input(model.get(), 0)->name << '\n';
}
