module shapes;

public interface IShape {
    public float area();
}

public struct Circle : IShape {
    public float radius;
    public float area() { return 3.14159265 * radius * radius; }
}

public struct Box : IShape {
    public float width, height;
    public float area() { return width * height; }
}
