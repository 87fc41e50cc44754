// Particles that fall under gravity and bounce off the floor.

struct Particle {
    position: vec3f,
    velocity: vec3f,
    elasticity: f32,
    bounces: u32,
}

struct World {
    time_step: f32,
    gravity: vec3f,
}

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> world: World;

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var particle = particles[id.x];
    particle.velocity += world.gravity * world.time_step;
    particle.position += particle.velocity * world.time_step;
    if particle.position.y < 0.0 {
        particle.position.y = -particle.position.y;
        particle.velocity.y *= -particle.elasticity;
        particle.bounces += 1;
    }
    particles[id.x] = particle;
}
