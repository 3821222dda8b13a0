//! Places an acyclic graph in layers, after Sugiyama, Tagawa and Toda: each node as low as its users allow, bends for
//! the long edges, barycentre sweeps against crossings, and then each node as near to its neighbours as there is room.

use itertools::Itertools;

const SWEEPS: usize = 12;
const GAP: f64 = 14.0;

pub struct Layout {
    /// The centre and the layer of each node, and then of each bend.
    pub places: Vec<(f64, usize)>,
    /// For each edge, the node that it leaves, its bends, and the node that it enters.
    pub routes: Vec<Vec<usize>>,
    pub width: f64,
    pub layers: usize,
}

/// Each edge must lead from a node to a later one, and the edges must be in the order of the nodes that they enter.
pub fn layout(widths: &[f64], edges: &[(usize, usize)]) -> Layout {
    let mut heights = vec![0; widths.len()];
    edges.iter().rev().for_each(|&(from, to)| heights[from] = heights[from].max(heights[to] + 1));
    let top = heights.iter().copied().max().unwrap_or(0);
    let mut layer_of = heights.iter().map(|height| top - height).collect_vec();
    let mut route = |&(from, to): &(usize, usize)| {
        let first_bend = layer_of.len();
        layer_of.extend(layer_of[from] + 1..layer_of[to]);
        [from].into_iter().chain(first_bend..layer_of.len()).chain([to]).collect_vec()
    };
    let routes = edges.iter().map(&mut route).collect_vec();
    let (mut above, mut below) = (vec![Vec::new(); layer_of.len()], vec![Vec::new(); layer_of.len()]);
    for (&from, &to) in routes.iter().flat_map(|route| route.iter().tuple_windows()) {
        above[to].push(from);
        below[from].push(to);
    }
    let mut layers = vec![Vec::new(); top + 1];
    layer_of.iter().enumerate().for_each(|(node, &layer)| layers[layer].push(node));
    let layers = untangled(layers, &above, &below);

    let width = |node: usize| widths.get(node).copied().unwrap_or(0.0);
    let mut centres = vec![0.0; layer_of.len()];
    for layer in (0..SWEEPS).flat_map(|_| layers.iter().rev().chain(&layers)) {
        let wanted = |&node: &usize| mean(above[node].iter().chain(&below[node]), &centres).unwrap_or(centres[node]);
        let spaced = spaced(&layer.iter().map(|node| (wanted(node), width(*node))).collect_vec());
        layer.iter().zip(spaced).for_each(|(&node, centre)| centres[node] = centre);
    }
    let sides =
        centres.iter().enumerate().flat_map(|(node, centre)| [-0.5, 0.5].map(|side| centre + side * width(node)));
    let (left, right) = sides.minmax().into_option().unwrap_or_default();
    let places = centres.iter().map(|centre| centre - left).zip(layer_of).collect();
    Layout { places, routes, width: right - left, layers: top + 1 }
}

fn mean<'a>(nodes: impl Iterator<Item = &'a usize>, places: &[f64]) -> Option<f64> {
    let (sum, count) = nodes.fold((0.0, 0.0), |(sum, count), &node| (sum + places[node], count + 1.0));
    (count > 0.0).then_some(sum / count)
}

/// The order with the fewest crossings that the sweeps come upon.
fn untangled(mut layers: Vec<Vec<usize>>, above: &[Vec<usize>], below: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut places = vec![0.0; above.len()];
    let number = |layer: &[usize], places: &mut [f64]| {
        (0..).zip(layer).for_each(|(index, &node)| places[node] = (f64::from(index) + 0.5) / layer.len() as f64);
    };
    layers.iter().for_each(|layer| number(layer, &mut places));
    let mut best = (usize::MAX, Vec::new());
    for sweep in 0..SWEEPS {
        let (is_upwards, count) = (sweep % 2 == 0, layers.len());
        for step in 0..count {
            let (layer, fixed) =
                if is_upwards { (&mut layers[count - 1 - step], below) } else { (&mut layers[step], above) };
            let barycentre = |node: usize| mean(fixed[node].iter(), &places).unwrap_or(places[node]);
            layer.sort_by(|&a, &b| barycentre(a).total_cmp(&barycentre(b)));
            number(layer, &mut places);
        }
        let crossings = |layer: &Vec<usize>| {
            let ends = layer.iter().flat_map(|&from| below[from].iter().map(move |&to| (from, to))).collect_vec();
            let crosses = |(index, a): (usize, &(usize, usize))| {
                ends[index..].iter().filter(|b| a.0 != b.0 && places[a.1] > places[b.1]).count()
            };
            ends.iter().enumerate().map(crosses).sum::<usize>()
        };
        let crossings = layers.iter().map(crossings).sum();
        if crossings < best.0 {
            best = (crossings, layers.clone());
        }
    }
    best.1
}

/// The centres nearest to those wanted that keep boxes of the given widths apart and in order, by pooling adjacent
/// violators.
fn spaced(boxes: &[(f64, f64)]) -> Vec<f64> {
    let (mut offsets, mut end, mut pools) = (Vec::new(), 0.0, Vec::<(f64, usize)>::new());
    for &(wanted, width) in boxes {
        offsets.push(end + width / 2.0);
        let (mut sum, mut count) = (wanted - end - width / 2.0, 1);
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 as f64 > sum / count as f64) {
            (sum, count) = (sum + last.0, count + last.1);
        }
        pools.push((sum, count));
        end += width + GAP;
    }
    let shifts = pools.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    shifts.zip(offsets).map(|(shift, offset)| shift + offset).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_never_overlap_and_edges_descend_a_layer_at_a_time() {
        let mut random = fastrand::Rng::with_seed(8);
        for count in [0, 1, 2, 5, 20, 60, 150] {
            let widths = (0..count).map(|_| random.f64() * 80.0 + 10.0).collect_vec();
            let edges = (1..count).flat_map(|to| [to, to]).map(|to| (random.usize(..to), to)).collect_vec();
            let Layout { places, routes, width, .. } = layout(&widths, &edges);
            for (a, b) in (0..count).cartesian_product(0..count).filter(|&(a, b)| a < b && places[a].1 == places[b].1) {
                assert!((places[a].0 - places[b].0).abs() > (widths[a] + widths[b]) / 2.0);
            }
            assert!(places.iter().all(|place| (0.0..=width).contains(&place.0)));
            for (route, (from, to)) in routes.iter().zip(edges) {
                assert_eq!((route[0], route[route.len() - 1]), (from, to));
                assert!(route.windows(2).all(|step| places[step[0]].1 + 1 == places[step[1]].1));
            }
        }
    }

    #[test]
    fn crossed_edges_are_untangled() {
        let Layout { places, .. } = layout(&[20.0; 4], &[(1, 2), (0, 3)]);
        assert_eq!(places[0].0 < places[1].0, places[3].0 < places[2].0);
    }
}
