-- | Heaps in which following pointers is not enough to tell what the collector keeps.
--
-- > Reachability SCENARIO SIZE +RTS -T -A64m
--
-- The nursery must be large enough that no collection starts by itself. After each line of input,
-- the program makes a major collection and prints its live bytes.
module Main (main, tupleCaf) where

import Control.Exception (evaluate)
import Control.Monad (foldM, replicateM_, unless, (>=>))
import Data.Array.IO (IOUArray, newArray)
import Data.IORef (IORef, newIORef)
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr (castStablePtrToPtr, newStablePtr)
import GHC.Stats (gc, gcdetails_live_bytes, getRTSStats)
import System.Environment (getArgs)
import System.IO (BufferMode (LineBuffering), fixIO, hSetBuffering, isEOF, stdout)
import System.IO.Unsafe (unsafeInterleaveIO, unsafePerformIO)
import System.Mem (performMajorGC)
import System.Mem.Weak (mkWeak)

data Tree = Pair Tree Tree | Payload (IOUArray Int Int) | Key (IORef ()) | Leaf

newPayload :: IO Tree
newPayload = newArray (1, 20000) 0 >>= evaluate . Payload
{-# NOINLINE newPayload #-}

newPair :: Tree -> Tree -> IO Tree
newPair left right = evaluate (Pair left right)
{-# NOINLINE newPair #-}

-- | A selector thunk for the left field. The match is lazy and has one alternative.
selectLeft :: (a, b) -> IO a
selectLeft pair = return (case pair of (left, _) -> left)
{-# NOINLINE selectLeft #-}

-- | A tuple of the value and a new payload.
attachPayload :: a -> IO (a, Tree)
attachPayload value = newPayload >>= \payload -> evaluate (value, payload)
{-# NOINLINE attachPayload #-}

tupleCaf :: (Tree, Tree)
tupleCaf = unsafePerformIO (attachPayload Leaf)
{-# NOINLINE tupleCaf #-}

iterateM :: Int -> (a -> IO a) -> a -> IO a
iterateM count step start = foldM (\value _ -> step value) start [1 .. count]

-- | @fst (fst (... tuples))@ with @depth@ selectors, and a payload in each tuple.
buildNest :: Int -> a -> IO a
buildNest 0 value = return value
buildNest depth value = attachPayload value >>= buildNest (depth - 1) >>= selectLeft

-- | Each key is the value of the previous key's weak pointer. Returns the first key.
buildWeakChain :: Int -> IO Tree
buildWeakChain count = iterateM count prepend Leaf
  where
    prepend next = do
      key <- newIORef () >>= evaluate . Key
      key <$ mkWeak key next Nothing

buildScenario :: String -> Int -> IO Tree
buildScenario "chain" size = newPayload >>= iterateM size (attachPayload >=> selectLeft)
buildScenario "nest" depth = newPayload >>= buildNest depth
buildScenario "cycle" size = fixIO (iterateM size (attachPayload >=> selectLeft))
buildScenario "unevaluated" _ = do
  tuple <- newPayload >>= attachPayload
  unsafeInterleaveIO (evaluate tuple) >>= selectLeft
-- The selector is in the old generation, and its selectee is an indirection.
buildScenario "old" _ = do
  selectee <- unsafeInterleaveIO (newPayload >>= attachPayload)
  selector <- selectLeft selectee
  replicateM_ 2 performMajorGC
  selector <$ evaluate selectee
buildScenario "caf" _ = evaluate tupleCaf >> performMajorGC >> selectLeft tupleCaf
-- Every selector of one chain is alive.
buildScenario "shared-chain" size = newPayload >>= \payload -> snd <$> iterateM size extend (payload, Leaf)
  where
    extend (next, selectors) = do
      selector <- evaluate (next, Leaf) >>= selectLeft
      (,) selector <$> newPair selector selectors
buildScenario "weak-chain" size = buildWeakChain size
buildScenario "dead-weak-chain" size = Leaf <$ buildWeakChain size
buildScenario scenario _ = fail ("unknown scenario " ++ scenario)

serveRequests :: IO ()
serveRequests = do
  isFinished <- isEOF
  unless isFinished $ do
    _ <- getLine
    performMajorGC
    getRTSStats >>= print . gcdetails_live_bytes . gc
    serveRequests

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [scenario, size] <- getArgs
  pointer <- buildScenario scenario (read size) >>= newStablePtr
  putStrLn ("root sp:" ++ show (toInteger (ptrToIntPtr (castStablePtrToPtr pointer))))
  putStrLn "ready"
  serveRequests
