// shapes ROUNDS: tiny virtual functions over a mixed collection, with the standard containers.
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
    virtual int corners() const = 0;
    virtual void scale(double by)
    {
        size *= by;
    }
    double size = 1;
};

template <int Corners> struct Polygon : Shape {
    double area() const override
    {
        return size * size * Corners / 4;
    }
    int corners() const override
    {
        return Corners;
    }
};

struct Framed : Shape {
    explicit Framed(std::unique_ptr<Shape> shape) : inner(std::move(shape))
    {
    }
    double area() const override
    {
        return inner->area() + size;
    }
    int corners() const override
    {
        return inner->corners();
    }
    void scale(double by) override
    {
        inner->scale(by);
    }
    std::unique_ptr<Shape> inner;
};

static std::unique_ptr<Shape> make_shape(std::minstd_rand &random)
{
    switch (random() % 4) {
    case 0:
        return std::make_unique<Polygon<3>>();
    case 1:
        return std::make_unique<Polygon<4>>();
    case 2:
        return std::make_unique<Polygon<6>>();
    default:
        return std::make_unique<Framed>(make_shape(random));
    }
}

int main(int argc, char **argv)
{
    std::minstd_rand random;
    std::map<int, double> area_by_corners;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        std::vector<std::unique_ptr<Shape>> shapes(1000);
        for (auto &shape : shapes) {
            shape = make_shape(random);
            shape->scale(1 + random() % 100);
        }
        std::sort(shapes.begin(), shapes.end(),
                  [](const auto &a, const auto &b) { return a->area() < b->area(); });
        for (const auto &shape : shapes)
            area_by_corners[shape->corners()] += shape->area();
    }
    for (auto [corners, area] : area_by_corners)
        std::cout << corners << ' ' << area << '\n';
}
