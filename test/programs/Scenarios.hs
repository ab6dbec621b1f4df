{-# LANGUAGE BangPatterns #-}

-- | Heaps with the shape of a leak, and healthy ones that look a little like them.
--
-- > Scenarios NAME SIZE
--
-- Tests find the line at fault by its comment.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad
import Data.Array (Array, listArray, (!))
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl')
import qualified Data.Map.Lazy as Lazy
import qualified Data.Map.Strict as Map
import qualified Data.Text as Text
import Data.Word (Word8)
import Foreign.StablePtr (newStablePtr)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)
import System.Mem.Weak (mkWeak)

data Counters = Counters Int Int

data Stream = More !Int Stream

data Parcel = Parcel !Int [Int]

data Cargo = Cargo !Int

wait :: IO ()
wait = performMajorGC >> putStrLn "ready" >> hFlush stdout >> void getLine
{-# NOINLINE wait #-}

hold :: a -> IO ()
hold value = evaluate value >>= newStablePtr >> wait

-- | Hides a value from the optimiser.
opaque :: a -> a
opaque value = value
{-# NOINLINE opaque #-}

naturals :: Stream
naturals = from 0 where from n = More n (from (n + 1))
{-# NOINLINE naturals #-}

skip :: Int -> Stream -> IO ()
skip count (More _ rest) = when (count > 0) (skip (count - 1) rest)

runScenario :: String -> Int -> IO ()
runScenario "fields" n = hold (foldl' (\(Counters a b) i -> opaque (Counters (a + i) (b * i))) (Counters 0 0) [1 .. n]) -- fields
runScenario "values" n = hold (foldl' (\m i -> Lazy.insert i (opaque i * i) m) Lazy.empty [1 .. n]) -- values
runScenario "versions" n = hold (foldl' (\m i -> Lazy.insert i (Lazy.size m) m) Lazy.empty [1 .. n]) -- versions
runScenario "applied" n = hold (foldl' (\m i -> opaque fmap (+ i) m) (Lazy.fromList (zip "abc" [0 ..])) [1 .. n]) -- applied
runScenario "inputs" n = hold =<< forM [1 .. 20] (\i -> length <$> evaluate (force (opaque [i .. n]))) -- inputs
runScenario "functions" n = do
  hook <- newIORef (return ())
  forM_ [1 .. n] $ \i -> modifyIORef' hook (>> print i) -- functions
  hold hook
runScenario "stack" n = loop 0 where loop i = (if i < n then loop (i + 1) else wait) `catch` \e -> print (e :: IOException, i) -- stack
runScenario "transactions" n = do
  open <- newTVarIO False
  replicateM_ (n `div` 20) (forkIO (atomically (readTVar open >>= check)) >> yield) -- transactions
  hold open
runScenario "channel" n = newChan >>= \jobs -> writeList2Chan jobs (force [1 .. n]) >> hold jobs
runScenario "stream" n = opaque skip n naturals >> wait >> opaque skip (n + 1) naturals
runScenario "head" n = let xs = opaque iterate (+ 1) n in evaluate (sum (take n xs)) >> hold xs
runScenario "stable" n = forM_ [1 .. n] (\i -> newStablePtr $! Cargo i) >> wait
runScenario "texts" n = hold =<< forM [1 .. n `div` 200] (evaluate . Text.take 8 . opaque . Text.replicate 5000 . Text.pack . show)
runScenario "wrapped" n = hold =<< forM [1 .. n `div` 200] (\i -> opaque Just <$> evaluate (Bytes.take 8 (opaque (Bytes.replicate (30000 + i) 'x'))))
runScenario "pinned" n = hold =<< forM [1 .. n `div` 20] (\i -> evaluate (Bytes.replicate (3000 + i `mod` 2) 'x') >> evaluate (Bytes.replicate (i `mod` 9 + 1) 'y'))
runScenario "table" n = hold (force (Map.fromList [(show i, [i]) | i <- [1 .. n]]))
runScenario "intmap" n = hold (IntMap.fromList [(i, Cargo i) | i <- [1 .. n]])
runScenario "memo" n = let sums = listArray (0, n) (0 : [sums ! (i - 1) + i | i <- [1 .. n]]) :: Array Int Int in hold sums
runScenario "lines" n = hold (force (Bytes.lines (Bytes.unlines (map (Bytes.pack . show) [1 .. n]))))
runScenario "pool" _ = newChan >>= \jobs -> replicateM_ 250 (forkIO (forever (readChan jobs >>= putStrLn)) >> yield) >> hold jobs
runScenario "unfinished" n = hold . (\xs -> xs !! 9 `seq` xs) . map (* 3) =<< evaluate (force (opaque [1 .. n]))
runScenario "secrets" n = do
  let word i = force (take 9 (opaque ("swordfish" ++ show i)))
  hold =<< forM [1 .. n] (\i -> evaluate (force (word i, Bytes.pack (word i), Text.pack (word i))))
runScenario "keys" n = do
  let bytes i = map fromIntegral (take 3 (opaque [201, 202, 203, i])) :: [Word8]
      large i = head (opaque [987654321, toInteger i]) * 10 ^ (30 :: Int)
  hold =<< forM [1 .. n] (\i -> evaluate (force (i, bytes i, large i)))
runScenario "milestones" n = do
  marks <- forM [1 .. n] $ \i ->
    evaluate (if i == n then Just (Left $! Cargo i) else if i == n `div` 2 + 1 then Just (Right $! Parcel i []) else Nothing)
  mapM_ (mapM_ evaluate) marks
  hold marks
runScenario "weak" n = do
  key <- newIORef ()
  !parcel <- evaluate (Parcel n) <*> evaluate (force [1000 .. 999 + n])
  owner <- evaluate (opaque (Just key))
  weak <- mkWeak owner parcel Nothing
  hold (owner, weak)
runScenario name _ = fail ("no such habit: " ++ name)

main :: IO ()
main = do
  [name, size] <- getArgs
  runScenario name (read size)
