-- | A persistent queue with amortized constant-time operations: Okasaki's banker's queue.
module LazyQueue (Queue (..), empty, push, pop) where

-- | The elements are @front ++ reverse back@. @slack@ is @length front - length back@, and is
-- never negative.
data Queue a = Queue {slack :: !Int, front :: [a], back :: ![a]}

empty :: Queue a
empty = Queue 0 [] []

push :: a -> Queue a -> Queue a
push x (Queue n xs ys) = rebalance n xs (x : ys)

pop :: Queue a -> Maybe (a, Queue a)
pop (Queue _ [] _) = Nothing
pop (Queue n (x : xs) ys) = Just (x, rebalance n xs ys)

-- | Builds the queue after an operation that has used one unit of the slack @n@.
rebalance :: Int -> [a] -> [a] -> Queue a
rebalance 0 xs ys = Queue (2 * length ys - 1) (xs ++ reverse ys) []
rebalance n xs ys = Queue (n - 1) xs ys
